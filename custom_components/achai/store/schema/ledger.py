"""What the care of receipts needs."""

# No index over all receipts, as each would cost every command another page to write.
SCRIPT = """
CREATE INDEX receipts_unknown ON receipts (request_id) WHERE status = 'unknown'
"""
