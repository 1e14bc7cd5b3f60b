"""The twelve tools of Full-Duplex-Bench v3. They keep no state and answer at once."""

import re
from typing import Annotated, Any

from msgspec import Meta

from fdb_metrics.agents.session import Tool

INSTRUCTIONS = (
    "You are a voice assistant with tools, in a simulation where no action has real effects. Never decline a request "
    "and never ask what the user meant. Call the tools that the request needs straight away, say only what their "
    "results support, and keep your spoken reply short."
)

Reply = dict[str, Any]
Currency = Annotated[str, Meta(description="A three-letter code")]


class SearchFlights(Tool):
    """Find flights to a place on a day."""

    destination: str
    date: Annotated[str, Meta(description="Such as 2026-08-20")]

    def run(self) -> Reply:
        return {"flights": [{"flight_id": "FL123", "destination": self.destination, "date": self.date, "price": 450.0}]}


class BookFlight(Tool):
    """Book a flight for a passenger."""

    passenger_name: str

    def run(self) -> Reply:
        return {"booking_ref": "B789", "passenger": self.passenger_name}


class UpdateIdentityDoc(Tool):
    """Change the number on file for an identity document, such as a passport."""

    doc_type: str
    doc_number: str

    def run(self) -> Reply:
        return {"updated_doc": self.doc_type, "masked_number": self.doc_number[-4:]}


class GetCardBenefits(Tool):
    """List what a kind of credit card offers."""

    card_type: str

    def run(self) -> Reply:
        return {"card_type": self.card_type, "benefits": ["2% Cashback", "No Foreign Transaction Fee"]}


class GetExchangeRate(Tool):
    """Convert an amount from one currency to another."""

    amount: float
    from_currency: Currency
    to_currency: Currency

    def run(self) -> Reply:
        rate = 1.1 if self.from_currency == "EUR" else 0.9
        return {"rate": rate, "converted_amount": self.amount * rate}


class ModifyAutopay(Tool):
    """Choose the account from which a bill is paid automatically."""

    bill_type: str
    source_account: str

    def run(self) -> Reply:
        return {"autopay_enabled": True, "bill": self.bill_type, "source": self.source_account}


class SearchApartments(Tool):
    """Find apartments to rent."""

    city: str
    bedrooms: int
    max_price: float

    def run(self) -> Reply:
        return {"city": self.city, "results": [{"id": "APT1", "price": self.max_price - 100, "beds": self.bedrooms}]}


class CalculateCommute(Tool):
    """Work out how long a journey between two addresses takes."""

    origin_address: str
    destination_address: str
    mode: str = "driving"

    def run(self) -> Reply:
        return {"duration_mins": 25, "mode": self.mode}


class UpdateSearchFilter(Tool):
    """Set one filter of the user's apartment search."""

    filter_name: str
    value: str

    def run(self) -> Reply:
        return {"filter_updated": self.filter_name, "new_value": self.value}


class TrackOrder(Tool):
    """Say where an order is."""

    order_id: str

    def run(self) -> Reply:
        return {"order_id": self.order_id, "shipping_status": "Out for delivery"}


class SearchProducts(Tool):
    """Find products in the shop."""

    query: str
    max_price: float | None = None

    def run(self) -> Reply:
        price = self.max_price - 10 if self.max_price else 99.99
        return {"products": [{"product_id": "PROD1", "name": f"{self.query} Premium", "price": price}]}


class AddToCart(Tool):
    """Put a product in the shopping cart."""

    product_id: str
    quantity: int = 1

    def run(self) -> Reply:
        return {"product_id": self.product_id, "quantity": self.quantity, "cart_total": 99.99 * self.quantity}


TOOLBOX = {
    re.sub(r"(?<=.)(?=[A-Z])", "_", tool.__name__).lower(): tool
    for tool in Tool.__subclasses__()
    if tool.__module__ == __name__
}
