"""The HTTP API. `app` serves the routes that the modules beside it declare, one per resource."""
