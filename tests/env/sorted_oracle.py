"""The sorted encoding in plain Python, from the manual's description and a view's public fields."""

import numpy as np

from scat_env import DRAW_STOCK, KNOCK, PASS, TAKE_DISCARD, observation_layout

SUITS = range(4)
TURN_STARTS = (DRAW_STOCK, TAKE_DISCARD, KNOCK, PASS)


def points(card):
    return 0 if card is None else 11 if card % 13 == 0 else min(card % 13 + 1, 10)


def by_suit(summary, cards):
    return [summary([0] + [points(card) for card in cards if card // 13 == suit]) for suit in SUITS]


def score(rules, cards):
    ranks, best = sorted(card % 13 for card in cards), max(by_suit(sum, cards))
    if len(cards) == 3 and rules.three_of_a_kind and len(set(ranks)) == 1:
        return rules.three_of_a_kind
    one_suit = len({card // 13 for card in cards}) == 1
    if len(cards) == 3 and rules.straight_flush and one_suit and ranks[2] - ranks[0] == 2:
        return 30
    return best


class Position:
    def __init__(self, view):
        self.view, rules = view, view.rules
        self.ranks_count = bool(rules.three_of_a_kind or rules.straight_flush)
        self.seats = [(view.seat + place) % rules.num_players for place in range(rules.num_players)]
        self.read_history()
        seen = {*view.hand, *view.buried, view.top, *(card for cards in view.known for card in cards)}
        unseen = set(rules.deck) - seen
        self.remembered = {"unseen_totals": by_suit(sum, unseen), "unseen_best": by_suit(max, unseen)}
        for place, seat in enumerate(self.seats):
            self.remembered[f"seat_{place}.took_totals"] = by_suit(sum, view.known[seat])
            self.remembered[f"seat_{place}.threw_best"] = by_suit(max, self.threw[seat])
            self.remembered[f"seat_{place}.passed_best"] = by_suit(max, self.passed[seat])
        self.order = sorted(SUITS, key=self.strength, reverse=True)  # stable, so ties keep the deck's order
        self.hand = sorted(view.hand, key=lambda card: (-self.order.index(card // 13), (card - 1) % 13))
        self.actions = [*self.hand, *[None] * (4 - len(self.hand)), *range(DRAW_STOCK, PASS + 1)]
        self.mask = [action in view.legal_actions for action in self.actions]

    def read_history(self):
        view, top, self.taken, self.turns = self.view, self.view.upcard, None, []
        self.threw, self.passed, self.got = ({seat: [] for seat in self.seats} for _ in range(3))
        dealt_in = sum(view.in_game) if view.phase != "over" else sum(map(bool, view.last_hand.cards))
        blind = dealt_in * view.rules.throw_down
        moves = view.history[blind:] if view.turn or view.phase == "discard" else ()
        for seat, action, card in moves:
            self.taken = card if action == TAKE_DISCARD else None
            if action < DRAW_STOCK:
                self.threw[seat].append(card)
                top = self.turns[-1][1] = card
                continue
            self.turns.append([action, None])
            if action != TAKE_DISCARD:
                self.passed[seat].append(top)
            if action in (DRAW_STOCK, TAKE_DISCARD):
                self.got[seat].append(action)

    def strength(self, suit):
        hand = self.view.hand
        tens = sorted((card % 13 for card in hand if card // 13 == suit and points(card) == 10), reverse=True)
        return (
            by_suit(sum, hand)[suit],
            by_suit(max, hand)[suit],
            *(card is not None and card // 13 == suit for card in (self.view.top, self.taken)),
            tens if self.ranks_count else [],
            *(numbers[suit] for numbers in self.remembered.values()),
        )

    def rank(self, card):
        return (card % 13 + 1) / 13 if self.ranks_count and card is not None else 0

    def in_order(self, numbers, most):
        return [numbers[suit] / most for suit in self.order]

    def hand_pieces(self):
        view, rules, places = self.view, self.view.rules, self.actions[:4]
        without = {card: set(view.hand) - {card} for card in view.hand}
        best, gain = score(rules, view.hand), 0
        if len(view.hand) == 4:
            best = max(score(rules, rest) for card, rest in without.items() if card != self.taken)
        elif view.hand and view.top is not None:
            gain = max(score(rules, rest | {view.top}) for rest in without.values()) - best
        return {
            "points": [points(card) / 11 for card in places],
            "ranks": [self.rank(card) for card in places],
            "score_without": [score(rules, without.get(card, ())) / 31 for card in places],
            "suit_totals": self.in_order(by_suit(sum, view.hand), 41),
            "suit_counts": self.in_order(by_suit(lambda found: len(found) - 1, view.hand), 4),
            "top": self.in_order(by_suit(sum, {view.top} - {None}), 11),
            "top_points": points(view.top) / 11,
            "top_rank": self.rank(view.top),
            "top_gain": np.clip(gain / 11, 0, 1),
            "score": best / 31,
            "score_below": np.less(best, range(15, 31)),
        }

    def table_pieces(self):
        view, rules = self.view, self.view.rules
        return {
            "lap_steps": np.greater(view.turn // sum(view.in_game), range(5)),
            "turns_left": np.clip((rules.max_turns - view.turn) / 10, 0, 1),
            "stock": view.stock_size / 52,
            "laps": min(view.turn // sum(view.in_game) / 10, 1),
            "action_mask": self.mask,
        }

    def seat_pieces(self, seat):
        view, got = self.view, self.got[seat]
        lives = (view.lives[seat] + view.rules.free_ride) * view.in_game[seat]
        return {
            "lives": 200 * lives // (lives + 3) / 200,
            "dealer": view.dealer == seat,
            "knocker": view.knocker == seat,
            "draws": min(got.count(DRAW_STOCK) / 10, 1),
            "takes": min(got.count(TAKE_DISCARD) / 10, 1),
            "threw_last": points([None, *self.threw[seat]][-1]) / 41,
        }

    def turn_pieces(self):
        pieces, cards = {}, {"upcard": self.view.upcard}
        for back, (start, card) in enumerate((self.turns[::-1] + [(None, None)] * 6)[:6]):
            pieces[f"turn_{back}_back"], cards[f"turn_{back}_back"] = np.equal(TURN_STARTS, start), card
        for name, card in cards.items():
            own = None if card is None else self.strength(card // 13)
            pieces[f"{name}_suit"] = [self.strength(suit) == own for suit in self.order]
            pieces[f"{name}_points"], pieces[f"{name}_rank"] = points(card) / 11, self.rank(card)
        return pieces

    def past_pieces(self):
        """The other encoding's, which has an oracle of its own, without the suits and ranks."""
        vector, layout = self.view.observation("last-hand"), observation_layout(len(self.seats), "last-hand")
        pieces = {name: vector[place] for name, place in layout.items() if place.stop <= layout["hand"].start}
        return {name: np.r_[row[:4], row[21:]] if len(row) == 24 else row for name, row in pieces.items()}

    def vector(self, memory=True):
        pieces = self.hand_pieces() | self.table_pieces() | self.turn_pieces()
        pieces |= self.past_pieces() if memory == "last-hand" else {}
        for name, numbers in self.remembered.items():
            most = 95 if name == "unseen_totals" else 41
            pieces[name] = self.in_order(numbers, most)
        for place, seat in enumerate(self.seats):
            pieces |= {f"seat_{place}.{name}": value for name, value in self.seat_pieces(seat).items()}
        layout = observation_layout(len(self.seats), memory, "sorted")
        return np.concatenate([np.array(pieces[name], float, ndmin=1) for name in layout])
