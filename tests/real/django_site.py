"""A Django site on gunicorn under load, until the file "stop" exists. The worker's pid goes in "worker"."""
import http.client
import os
import signal
import socket
import sys

import django
from django.conf import settings
from gunicorn.app.base import BaseApplication

PAGE = """{% for user in page %}<li>{{ user.get_full_name|title }} {{ user.date_joined|date:"Y-m-d" }}
{% for group in user.groups.all %}{{ group|upper }}{% endfor %}</li>{% endfor %}{% csrf_token %}{{ form.as_p }}"""
APPS = ["django.contrib.auth", "django.contrib.contenttypes", "django.contrib.sessions"]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
]
urlpatterns = []


def make_site():
    settings.configure(
        SECRET_KEY="x", ALLOWED_HOSTS=["*"], ROOT_URLCONF=__name__, INSTALLED_APPS=APPS, MIDDLEWARE=MIDDLEWARE, USE_TZ=True,
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}},
        TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
    )
    django.setup()
    # These can be imported only once Django is set up.
    from django.contrib.auth import forms, models
    from django.core import management, paginator, wsgi
    from django.http import HttpResponse
    from django.template import engines
    from django.urls import path

    management.call_command("migrate", verbosity=0)
    groups = [models.Group.objects.create(name=f"group {i}") for i in range(5)]
    for i in range(200):
        models.User.objects.create(username=f"user{i}", first_name="first", last_name=str(i)).groups.set(groups[i % 5:])
    template = engines["django"].from_string(PAGE)

    def users(request, number):
        found = models.User.objects.filter(is_active=True).prefetch_related("groups").order_by("username")
        page = paginator.Paginator(found, 20).get_page(number)
        return HttpResponse(template.render({"page": page, "form": forms.UserCreationForm()}, request))

    urlpatterns.append(path("users/<int:number>", users))
    with open("worker", "w", encoding="ascii") as file:
        print(os.getpid(), file=file)
    return wsgi.get_wsgi_application()


class Server(BaseApplication):
    def load_config(self):
        self.cfg.set("bind", f"fd://{LISTENER.fileno()}")
        self.cfg.set("loglevel", "warning")

    def load(self):
        return make_site()


def send_load():
    # It must not take the worker's CPU whenever a reply wakes it.
    os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    waiting = []
    while not os.path.exists("stop"):
        # Several requests wait at once, so that the worker is never idle.
        for number in range(20):
            waiting.append(http.client.HTTPConnection(*LISTENER.getsockname()))
            waiting[-1].request("GET", f"/users/{number % 10 + 1}")
            if len(waiting) > 8 and b"GROUP 4" not in waiting.pop(0).getresponse().read():
                return
        print("round", flush=True)


LISTENER = socket.create_server(("127.0.0.1", 0))
if not os.fork():
    try:
        send_load()
    finally:
        os.kill(os.getppid(), signal.SIGTERM)
    sys.exit()
Server().run()
