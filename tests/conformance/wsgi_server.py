"""What gunicorn loads: the API, configured by the environment as `eyeball serve` is."""

from eyeball import Eyeball
from eyeball.web import wsgi_app

application = wsgi_app(Eyeball())
