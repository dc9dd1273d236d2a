"""The exposed entities: their index, finding and describing them, acting on them, and risk."""
