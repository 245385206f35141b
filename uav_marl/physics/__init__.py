"""The equations, as pure functions of arrays with any leading axes."""
