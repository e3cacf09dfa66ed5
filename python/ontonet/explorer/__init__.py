"""A local page that shows the engine at work, on Bokeh's server."""
