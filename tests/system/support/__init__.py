"""What the system tests share. Only `process` needs the binary; the rest works against any URL."""
