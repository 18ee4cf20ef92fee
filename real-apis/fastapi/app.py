"""A library's catalogue. It serves on a free loopback port, and prints its URL."""

import socket
from datetime import datetime
from typing import Annotated, Literal

import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Request, UploadFile
from fastapi.security import APIKeyHeader
from pydantic import BaseModel, Field


def check_key(key: Annotated[str, Depends(APIKeyHeader(name="X-Key"))]):
    if key != "the-key-of-the-tests":
        raise HTTPException(403, "Unknown key")


app = FastAPI(title="Library", dependencies=[Depends(check_key)])


class Paper(BaseModel):
    kind: Literal["paper"]
    pages: int = Field(gt=0)


class Audio(BaseModel):
    kind: Literal["audio"]
    hours: float


class NewBook(BaseModel):
    title: str = Field(min_length=1)
    edition: Annotated[Paper | Audio, Field(discriminator="kind")]
    due: datetime | None = None


class Book(NewBook):
    id: int


class Search(BaseModel):
    text: str
    after: str | None = None


class Books(BaseModel):
    books: list[Book]
    total: int
    next: str | None = None


BOOKS = [Book(id=n, title=f"Volume {n}", edition=Paper(kind="paper", pages=n)) for n in range(1, 26)]
PAGE = 10


@app.get("/books", tags=["books"])
def list_books(request: Request, offset: int = 0) -> Books:
    end = offset + PAGE
    link = str(request.url.include_query_params(offset=end)) if end < len(BOOKS) else None
    return Books(books=BOOKS[offset:end], total=len(BOOKS), next=link)


@app.post("/books/search", tags=["books"])
def search(query: Search) -> Books:
    found = [book for book in BOOKS if query.text in book.title]
    rest = [book for book in found if book.id > int(query.after or 0)]
    cursor = str(rest[PAGE - 1].id) if len(rest) > PAGE else None
    return Books(books=rest[:PAGE], total=len(found), next=cursor)


@app.post("/books", tags=["books"], status_code=201)
def add(book: NewBook) -> Book:
    return Book(id=100, **book.model_dump())


@app.get("/books/{id}", tags=["books"])
def get(id: int):
    if not 0 < id <= len(BOOKS):
        raise HTTPException(404, "No such book")
    return BOOKS[id - 1]


@app.put("/books/{id}/cover", tags=["books"])
async def set_cover(id: int, image: UploadFile) -> str:
    return f"{image.filename} of {len(await image.read())} bytes"


if __name__ == "__main__":
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
