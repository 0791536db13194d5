"""`/ws`: the operations of `/rpc`, pipelined, and subscriptions."""
