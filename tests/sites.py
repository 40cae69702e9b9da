"""A small Django project, with a migration, a fixture file and two templates."""

from textwrap import dedent


def stated(line, more=""):
    return {"gate.yaml": f"commands:\n  tests: {{kind: test, run: '{line}'{more}}}\n"}


_FILES = {
    ".gitignore": "__pycache__/\n",
    "manage.py": """
        import os
        import sys

        if __name__ == "__main__":
            os.environ.setdefault("DJANGO_SETTINGS_MODULE", "site_settings")
            from django.core.management import execute_from_command_line

            execute_from_command_line(sys.argv)
    """,
    "site_settings.py": """
        SECRET_KEY = "for tests"
        INSTALLED_APPS = ["shop"]
        DEFAULT_AUTO_FIELD = "django.db.models.AutoField"
        DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}}
        TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates", "APP_DIRS": True}]
    """,
    "shop/__init__.py": "",
    "shop/models.py": """
        from django.db import models


        class Item(models.Model):
            name = models.TextField(default="pen")

            def label(self):
                return self.name.title()
    """,
    "shop/migrations/__init__.py": "",
    "shop/migrations/0001_initial.py": """
        from django.db import migrations, models


        class Migration(migrations.Migration):
            operations = [
                migrations.CreateModel("Item", [("id", models.AutoField(primary_key=True)), ("name", models.TextField())])
            ]
    """,
    "shop/fixtures/items.json": '[{"model": "shop.item", "pk": 1, "fields": {"name": "ink"}}]',
    "shop/templates/page.html": "<b>{% block body %}{% endblock %}</b> in EUR\n",
    "shop/templates/item.html": '{% extends "page.html" %}{% block body %}{{ name }}{% endblock %}\n',
    "shop/tests.py": """
        from django.template.loader import render_to_string
        from django.test import SimpleTestCase, TestCase, tag

        from shop.models import Item


        class Pages(SimpleTestCase):
            def test_bold(self):
                self.assertIn("<b>", render_to_string("item.html"))

            def test_price(self):
                self.assertIn("EUR", render_to_string("item.html"))


        class Stock(TestCase):
            fixtures = ["items"]

            def test_count(self):
                self.assertEqual(Item.objects.count(), 1)

            def test_name(self):
                self.assertEqual(Item.objects.get().label(), "Ink")

            @tag("slow")
            def test_slow(self):
                pass
    """,
}
SITE = {path: dedent(text).lstrip("\n") for path, text in _FILES.items()}
