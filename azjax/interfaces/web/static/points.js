// A point is row * size + column, with row 0 at the top. People read h8, with row 1 at the bottom.

export const letter = (column) => String.fromCharCode(97 + column);
export const rowAndColumn = (point, size) => [Math.floor(point / size), point % size];
export const pointName = (point, size) => letter(point % size) + (size - Math.floor(point / size));
export const pointOf = (name, size) =>
  name === "pass" ? size * size : (size - Number(name.slice(1))) * size + name.charCodeAt(0) - 97;
export const otherColour = (colour) => (colour === "black" ? "white" : "black");
