"""The most that reaches the driver."""

EXACT_NUMBERS = 50_000
"""Distinct numbers in a column, over all its groups, that are counted exactly."""

LEVELS = 200_000
"""Distinct labels in a column, over all its groups, that are counted at all."""

SAMPLED_ROWS = 50_000
"""Rows drawn at once, for every smaller sample to come from. A table this small is drawn whole."""

LOCAL_ROWS = 50_000
"""A table of this many rows that is drawn whole is also summarised on the driver."""

FETCHED_VALUES = 50_000_000
"""Rows times columns in one fetch or sample."""

HELD_BYTES = 64 * 2**20
"""Fetched columns that each table keeps for the next check."""

PIECE_ROWS = 2_000_000
"""A longer column comes in pieces, since putting it in order takes five times its size."""

BATCH_VALUES = 20_000_000
"""Rows times columns in one batch."""

BROADCAST_KEYS = 5_000_000
"""Hashed keys that are sent to every executor, so that the other table need not be shuffled."""

SMALL_FILE_BYTES = 16 * 2**20
"""A text file up to this size is read by the local reader, whatever its quirks, and sent on."""
