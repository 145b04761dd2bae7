"""What embedders call: an asyncio API over the services, and a blocking one over that."""
