"""The exposed entities: finding them, describing them, and acting on them."""
