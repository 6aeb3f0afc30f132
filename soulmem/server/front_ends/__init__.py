"""Works out what a chat front end means by a request to `/v1/chat/completions`."""
