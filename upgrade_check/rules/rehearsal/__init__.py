"""What a finished run shows when it is replayed under both builds."""
