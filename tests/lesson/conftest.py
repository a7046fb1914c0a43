import pytest

from offby.lesson.page import render_lesson


@pytest.fixture(scope="session")
def lesson_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("lesson") / "lesson.html"
    path.write_text(render_lesson(), encoding="utf-8")
    return path
