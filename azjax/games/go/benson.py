"""Benson's algorithm: the stones that live even if their owner always passes."""

from azjax.games.go.host_board import HostBoard


def pass_alive_area(board: HostBoard, stones: int, others: int) -> int:
    """Those of one player's `stones`, with their vital regions, where no other stone can live.

    A region is a connected set of points without such a stone. It is vital to a chain if each of
    its empty points is a liberty of that chain. A chain lives by two vital regions that touch only
    living chains.
    """

    def is_vital(region: int, chain: int) -> bool:
        near = board.beside(chain)
        return bool(region & near) and not region & ~others & ~near

    chains, regions = list(board.components(stones)), board.components(board.all_points ^ stones)
    vital = {region: [chain for chain in chains if is_vital(region, chain)] for region in regions}
    while True:
        served = [chain for served_chains in vital.values() for chain in served_chains]
        alive = sum(chain for chain in chains if served.count(chain) >= 2)
        spoilt = [region for region in vital if board.beside(region) & stones & ~alive]
        if not spoilt:
            return alive | sum(region for region in vital if vital[region])
        for region in spoilt:
            del vital[region]
