"""How strong an agent is (`tournament`), and how easily it is beaten (`exploits`)."""
