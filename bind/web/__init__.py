"""The page: a Gradio app whose script, in `static/`, calls the endpoints here."""
