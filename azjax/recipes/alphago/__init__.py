"""The pipeline of AlphaGo (2016), from the parts that AlphaZero uses."""
