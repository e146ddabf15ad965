from threading import Event

from citewell.ingest.watching import changes


def test_a_named_file_that_goes_while_it_is_looked_at_does_not_end_the_watch(tmp_path):
    class Replaced(type(tmp_path)):
        def stat(self, **options):
            self.unlink(missing_ok=True)
            return super().stat(**options)

    (path := Replaced(tmp_path / "rates.md")).write_text("Old.")
    (stop := Event()).set()
    assert list(changes([path], tmp_path / "home", stop)) == []
