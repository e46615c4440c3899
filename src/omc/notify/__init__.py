"""Takes notices from the outbox to chats, files, the desktop and OpenClaw."""
