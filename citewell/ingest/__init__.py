"""From files on disk to stored, chunked documents."""
