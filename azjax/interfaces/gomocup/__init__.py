"""`pbrain-azjax`, the Gomocup brain. It answers from launch, while JAX loads in a thread."""
