"""Terminal webhooks: `endpoints` manages them, `courier` delivers, `signing` proves it."""
