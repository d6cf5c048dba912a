"""Match limit, market and cancel orders in a price-time priority order book."""

import heapq
import random
from collections import deque
from dataclasses import dataclass
from enum import Enum


class Side(Enum):
    BUY = "B"
    SELL = "S"


@dataclass
class Order:
    order_id: int
    side: Side
    price: int
    quantity: int


class Ladder:
    """One side of the book, best price first."""

    def __init__(self, sign):
        self.sign = sign
        self.prices = []
        self.levels = {}

    def add(self, order):
        if order.price not in self.levels:
            self.levels[order.price] = deque()
            heapq.heappush(self.prices, self.sign * order.price)
        self.levels[order.price].append(order)

    def best(self):
        while self.prices:
            price = self.sign * self.prices[0]
            queue = self.levels[price]
            while queue and queue[0].quantity == 0:
                queue.popleft()
            if queue:
                return queue[0]
            del self.levels[price]
            heapq.heappop(self.prices)
        return None

    def depth(self):
        return [
            (price, sum(order.quantity for order in queue))
            for price, queue in sorted(self.levels.items())
        ]


class OrderBook:
    def __init__(self):
        self.bids = Ladder(-1)
        self.asks = Ladder(1)
        self.resting = {}
        self.trades = []

    def submit(self, order, market=False):
        buying = order.side is Side.BUY
        own, other = (self.bids, self.asks) if buying else (self.asks, self.bids)
        while order.quantity > 0:
            maker = other.best()
            if maker is None:
                break
            crosses = order.price >= maker.price if buying else order.price <= maker.price
            if not (market or crosses):
                break
            filled = min(order.quantity, maker.quantity)
            order.quantity -= filled
            maker.quantity -= filled
            self.trades.append((order.order_id, maker.order_id, maker.price, filled))
            if maker.quantity == 0:
                del self.resting[maker.order_id]
        if order.quantity > 0 and not market:
            own.add(order)
            self.resting[order.order_id] = order

    def cancel(self, order_id):
        self.resting.pop(order_id).quantity = 0


def replay(messages, tick):
    book = OrderBook()
    too_late = 0
    for kind, order_id, side, price, quantity in messages:
        if kind == "cancel":
            try:
                book.cancel(order_id)
            except KeyError:
                too_late += 1
        else:
            order = Order(order_id, Side(side), price - price % tick, quantity)
            book.submit(order, market=kind == "market")
    return book.trades, book.bids.depth(), book.asks.depth(), too_late


def run(messages, tick_sizes):
    return {tick: replay(messages, tick) for tick in tick_sizes}


def inputs():
    rng = random.Random(511)
    shapes = []
    for _ in range(5000):
        kind = rng.choices(["limit", "market", "cancel"], [70, 10, 20])[0]
        side = rng.choice("BS")
        offset = rng.randint(-4, 12) * (1 if side == "S" else -1)
        shapes.append((kind, side, offset, 10 * rng.randint(1, 40), rng.randint(1, 60)))
    messages = []
    for i, (kind, side, offset, quantity, age) in enumerate(rng.choices(shapes, k=100_000)):
        mid = 10_000 + abs(i // 400 % 100 - 50)
        messages.append((kind, i - age if kind == "cancel" else i, side, mid + offset, quantity))
    return messages, (1, 2, 5)


def main():
    return run(*inputs())
