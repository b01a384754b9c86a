"""The whole product in four commands, on data made on the spot."""
