"""Small rewrites of finished code, which give the rescheduler more freedom."""
