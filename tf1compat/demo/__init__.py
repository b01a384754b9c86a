"""The whole product in three commands, on data made on the spot."""
