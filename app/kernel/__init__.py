"""What every module shares: ids, time, money, canonical JSON, actors and refusals."""
