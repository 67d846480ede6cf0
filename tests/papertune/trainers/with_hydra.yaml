rate: 0.1
history: history.json
