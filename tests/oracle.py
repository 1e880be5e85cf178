"""The rules again, slow and plain. It shares no code with scat_env, and must not."""

from collections import Counter
from functools import cache, lru_cache
from itertools import combinations, pairwise
from types import SimpleNamespace

DRAW, TAKE, KNOCK, THROW_DOWN, PASS = 52, 53, 54, 55, 56
RANK_NAMES = ["A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K"]
REASONS = ["knock", "thirty_one", "throw_down", "stock_out", "max_turns", "redeal"]
DEFAULTS = {
    "num_players": 2,
    "lives": 3,
    "free_ride": True,
    "three_of_a_kind": None,
    "straight_flush": False,
    "min_knock": 0,
    "throw_down": False,
    "stock_out": "showdown",
    "max_turns": 100,
    "knock_penalty": 2,
    "stand_pat": False,
    "ranks": RANK_NAMES,
    "suits": 4,
    "episode": "match",
    "reward": None,
    "hands": None,
}


def suit_of(card):
    return card // 13


def rank_of(card):
    """1 for an ace, up to 13 for a king."""
    return card % 13 + 1


@cache
def points_of(card):
    return 11 if rank_of(card) == 1 else min(rank_of(card), 10)


def suit_total(cards, suit):
    return sum([points_of(card) for card in cards if suit_of(card) == suit])


def cards_in_play(ranks=RANK_NAMES, suits=4):
    names = ranks.split() if isinstance(ranks, str) else [str(rank) for rank in ranks]
    return [card for card in range(52) if suit_of(card) < suits and RANK_NAMES[rank_of(card) - 1] in names]


@lru_cache(4096)
def score(cards, three_of_a_kind=None, straight_flush=False):
    best = max(suit_total(cards, suit) for suit in range(4))
    if len(cards) == 3:
        low, middle, high = sorted(map(rank_of, cards))
        one_suit = len(set(map(suit_of, cards))) == 1
        if three_of_a_kind and low == high:
            best = max(best, three_of_a_kind)
        if straight_flush and one_suit and (middle, high) == (low + 1, low + 2):
            best = max(best, 30)
    return best


class Oracle:
    """One episode.

    It has no randomness. The cards of `deck` come first; for any other it asks `chance(stock, seat)`,
    where the seat is None for the card turned up. `events` counts the rarer rules as they apply.
    """

    def __init__(self, options, dealer, chance, deck=(), lives=None):
        self.rules = rules = SimpleNamespace(**DEFAULTS | options)
        rules.reward = rules.reward or ("win" if rules.episode == "match" else "lives")
        rules.hands = rules.hands or (50 if rules.episode == "series" else None)
        self.seats = range(rules.num_players)
        self.in_play = cards_in_play(rules.ranks, rules.suits)
        self.chance = chance
        self.deck = list(deck)
        self.lives = list(lives or [rules.lives for _ in self.seats])
        self.in_game = [True for _ in self.seats]
        self.dealer = dealer
        self.hands = 0
        self.last_hand = None
        self.ended = []  # every hand that has ended, with all that was public of it
        self.losses = [0 for _ in self.seats]
        self.rewards = [0.0 for _ in self.seats]  # of the last step
        self.events = Counter()
        self.deal()

    def score(self, cards):
        return score(frozenset(cards), self.rules.three_of_a_kind, self.rules.straight_flush)

    def round_from(self, seat):
        """The seats still in, starting left of this one and ending with it."""
        clockwise = [(seat + 1 + step) % len(self.seats) for step in self.seats]
        return [other for other in clockwise if self.in_game[other]]

    def left_of(self, seat):
        return self.round_from(seat)[0]

    def next_card(self, seat):
        card = self.deck.pop(0) if self.deck else self.chance(self.stock, seat)
        assert card in self.stock, f"card {card} is not in the stock"
        self.stock.remove(card)
        return card

    def deal(self):
        self.stock = set(self.in_play)
        self.cards = [[] for _ in self.seats]
        for seat in 3 * self.round_from(self.dealer):
            self.cards[seat].append(self.next_card(seat))
        self.upcard = self.next_card(None)
        self.pile = [self.upcard]
        self.turn = 0
        self.knocker = self.just_taken = None
        self.history = []
        self.passed_over = [[] for _ in self.seats]
        if self.rules.throw_down:
            self.phase, self.to_move = "throw_down", self.left_of(self.dealer)
        else:
            self.look()

    def look(self):
        holders = [seat for seat in self.round_from(self.dealer) if self.score(self.cards[seat]) == 31]
        if holders:
            self.phase, self.to_move = "show", holders[0]
            self.events["dealt 31" if len(holders) == 1 else "several dealt 31"] += 1
        else:
            self.phase, self.to_move = "draw", self.left_of(self.dealer)

    def legal_actions(self):
        if self.phase == "over":
            return []
        if self.phase == "throw_down":
            return [THROW_DOWN, PASS]
        if self.phase == "show":
            return [PASS]
        held = self.cards[self.to_move]
        if self.phase == "discard":
            return sorted(card for card in held if card != self.just_taken)
        actions = [DRAW, TAKE] if self.stock else [TAKE]
        if self.knocker is None and self.score(held) >= self.rules.min_knock:
            actions.append(KNOCK)
        if self.knocker is not None and (self.rules.stand_pat or not self.stock):
            actions.append(PASS)
        return actions

    def step(self, action):
        assert action in self.legal_actions()
        seat = self.to_move
        self.rewards = [0.0 for _ in self.seats]
        public_card = action if action < 52 else self.pile[-1] if action == TAKE else None
        self.history.append((seat, action, public_card))
        if self.phase == "draw" and action != TAKE:
            self.passed_over[seat].append(self.pile[-1])
        if self.phase == "draw" and not self.stock:
            self.events["empty stock in the last lap"] += 1

        if self.phase == "show":
            self.end_hand("thirty_one")
        elif action == THROW_DOWN:
            self.knocker = seat
            self.end_hand("throw_down")
        elif self.phase == "throw_down":
            self.to_move = self.left_of(seat)
            if seat == self.dealer:
                self.look()
        elif action == DRAW:
            self.cards[seat].append(self.next_card(seat))
            self.phase = "discard"
        elif action == TAKE:
            self.just_taken = self.pile.pop()
            self.cards[seat].append(self.just_taken)
            self.phase = "discard"
        else:
            if action == KNOCK:
                self.knocker = seat
            elif action != PASS:
                self.cards[seat].remove(action)
                self.pile.append(action)
            self.end_turn(seat)

    def end_turn(self, seat):
        self.turn += 1
        self.just_taken = None
        knocked = self.knocker is not None
        if self.score(self.cards[seat]) == 31:
            self.events["31 after a knock" if knocked else "31 in play"] += 1
            self.end_hand("thirty_one")
        elif self.left_of(seat) == self.knocker:
            self.end_hand("knock")
        elif not knocked and not self.stock and self.rules.stock_out != "reshuffle":
            self.events["stock out at max_turns"] += self.turn == self.rules.max_turns
            self.end_hand("stock_out" if self.rules.stock_out == "showdown" else "redeal")
        elif not knocked and self.turn >= self.rules.max_turns:
            self.end_hand("max_turns")
        else:
            if not self.stock and self.rules.stock_out == "reshuffle":
                self.stock, self.pile = set(self.pile[:-1]), self.pile[-1:]
                self.events["reshuffle in the last lap" if knocked else "reshuffle"] += 1
            self.phase, self.to_move = "draw", self.left_of(seat)

    def owed(self, scores):
        if 31 in scores.values():
            return {seat: 1 for seat in scores if scores[seat] != 31}
        lowest = [seat for seat in scores if scores[seat] == min(scores.values())]
        if lowest == [self.knocker]:
            self.events["knocker alone lowest"] += 1
            return {self.knocker: self.rules.knock_penalty}
        self.events["knocker tied"] += self.knocker in lowest
        return {seat: 1 for seat in lowest if seat != self.knocker}

    def lives_to_go_out(self, seat):
        return self.lives[seat] + 1 if self.rules.free_ride else self.lives[seat]

    def end_hand(self, reason):
        playing = self.round_from(self.dealer)
        scores = {seat: self.score(self.cards[seat]) for seat in playing}
        if reason == "throw_down" and 31 in scores.values():
            self.events["31 thrown down"] += 1
            reason = "thirty_one"
        self.events[f"ended by {reason}"] += 1
        owed = {} if reason == "redeal" else self.owed(scores)
        going_out = [seat for seat in owed if owed[seat] >= self.lives_to_go_out(seat)]
        if self.rules.episode == "series":
            going_out = []
        if len(going_out) == len(playing):
            self.events["all would go out"] += 1
            owed, going_out = {}, []

        self.losses = [owed.get(seat, 0) for seat in self.seats]
        self.hands += 1
        self.last_hand = {
            "cards": tuple(tuple(sorted(held)) for held in self.cards),
            "scores": tuple(scores.get(seat) for seat in self.seats),
            "losses": tuple(self.losses),
            "reason": reason,
            "knocker": self.knocker,
        }
        moves = {"history": tuple(self.history), "dealer": self.dealer, "upcard": self.upcard}
        self.ended.append(
            SimpleNamespace(**self.last_hand, **moves, playing=playing, blind=self.rules.throw_down)
        )
        for seat in [] if self.rules.episode == "series" else playing:
            self.lives[seat] = max(0, self.lives[seat] - self.losses[seat])
            self.in_game[seat] = seat not in going_out
        survivors = self.round_from(self.dealer)
        self.pay(playing, going_out, survivors)

        if self.rules.episode == "hand" or len(survivors) == 1 or self.hands == self.rules.hands:
            self.events["series played out"] += self.rules.episode == "series"
            self.events["match won"] += self.rules.episode == "match"
            self.phase, self.to_move = "over", None
        else:
            self.events["out mid-match"] += len(going_out)
            self.dealer = self.left_of(self.dealer)
            self.deck = []
            self.deal()

    def pay(self, playing, going_out, survivors):
        if self.rules.reward == "lives":
            for seat in playing:
                others = [self.losses[other] for other in playing if other != seat]
                self.rewards[seat] = sum(others) / len(others) - self.losses[seat]
            return
        for seat in going_out:
            self.rewards[seat] = -1 / (len(self.seats) - 1)
        if len(survivors) == 1:
            self.rewards[survivors[0]] = 1.0

    def moves_of(self, seat):
        return tuple([(action, card) for mover, action, card in self.history if mover == seat])

    def view(self, seat):
        return {
            "seat": seat,
            "hand": () if self.phase == "throw_down" else tuple(sorted(self.cards[seat])),
            "legal_actions": tuple(self.legal_actions()) if seat == self.to_move else (),
            "top": self.pile[-1] if self.pile else None,
            "upcard": self.upcard,
            "stock_size": len(self.stock),
            "lives": tuple(self.lives),
            "lives_lost": tuple(sum(hand.losses[other] for hand in self.ended) for other in self.seats),
            "in_game": tuple(self.in_game),
            "knocker": self.knocker,
            "dealer": self.dealer,
            "to_move": self.to_move,
            "turn": self.turn,
            "hands": self.hands,
            "phase": self.phase,
            "buried": tuple(sorted(self.pile[:-1])),
            "known": tuple(known_cards(self.moves_of(other)) for other in self.seats),
            "history": tuple(self.history),
            "last_hand": self.last_hand and tuple(self.last_hand.values()),
        }

    def observation(self, seat, memory):
        """The vector, as a dict from each piece's name to its numbers."""
        pieces = (self.past_pieces(seat) if memory == "last-hand" else {}) | self.common_pieces(seat, memory)
        for place in self.seats:
            other = (seat + place) % len(self.seats)
            block = self.seat_pieces(other, seat)
            if memory:
                block |= remembered_pieces(self.moves_of(other), tuple(self.passed_over[other]))
            pieces |= {f"seat_{place}.{name}": numbers for name, numbers in block.items()}
        return pieces | {"action_mask": marks(self.legal_actions() if seat == self.to_move else [], 57)}

    def past_pieces(self, observer):
        """All 0 until a hand has ended, and throughout a single hand."""
        hands = self.ended if self.rules.episode != "hand" else []
        last = hands[-1] if hands else None
        pieces = {}
        for place in self.seats:
            seat = (observer + place) % len(self.seats)
            played = [hand for hand in hands if seat in hand.playing]
            block = shown_pieces(last if last in played else None, seat)
            block |= habit_pieces(played, seat, self.rules.knock_penalty)
            pieces |= {f"seat_{place}.{name}": numbers for name, numbers in block.items()}
        has_drawn = any(action in (DRAW, TAKE) for action, _ in self.moves_of(observer))
        return pieces | {
            "last_upcard": card_marks(last and last.upcard),
            "last_ending": [bool(last) and last.reason == reason for reason in REASONS],
            "fresh": [bool(last) and not has_drawn],
            "hands": [share(len(hands), len(hands) + 10)],
            "progress": [share(len(hands), self.rules.hands or 0)],
        }

    def common_pieces(self, seat, memory):
        rules, players = self.rules, sum(self.in_game)
        hand = [] if self.phase == "throw_down" else self.cards[seat]
        top = self.pile[-1] if self.pile else None
        without = {card: self.score([other for other in hand if other != card]) for card in hand}
        best = max(without[card] for card in self.legal_actions()) if len(hand) == 4 else self.score(hand)
        with_top = 0
        if len(hand) == 3 and top is not None:
            with_top = max(self.score([*kept, top]) for kept in combinations(hand, 2))
        pieces = {
            "hand": marks(hand, 52),
            "score_without": [without.get(card, 0) / 31 for card in range(52)],
            "top_suit": marks([] if top is None else [suit_of(top)], 4),
            "top_rank": marks([] if top is None else [rank_of(top) - 1], 13),
            "suit_totals": [suit_total(hand, suit) / 41 for suit in range(4)],
            "suit_counts": [sum(suit_of(card) == suit for card in hand) / 4 for suit in range(4)],
            "top_points": [0 if top is None else points_of(top) / 11],
            "score": [best / 31],
            "score_with_top": [with_top / 31],
            "score_steps": [best >= step for step in range(15, 31)],
            "phase": [self.phase == phase for phase in ("throw_down", "show", "draw", "discard")],
            "knocked": [self.knocker is not None],
            "turn": [min(1, self.turn / rules.max_turns)],
            "laps": [min(1, self.turn / players / 10)],
            "lap_steps": [self.turn // players >= step for step in range(1, 6)],
            "stock": [len(self.stock) / 52],
            "players": [players / 9],
            "match": [rules.episode == "match"],
            "pays_win": [rules.reward == "win"],
            "three_of_a_kind": [{None: 0, 30: 0.5, 30.5: 1}[rules.three_of_a_kind]],
            "straight_flush": [rules.straight_flush],
            "min_knock": [rules.min_knock / 31],
            "knock_penalty": [1 - 1 / rules.knock_penalty],
            "stand_pat": [rules.stand_pat],
            "stock_out": [{"showdown": 0, "reshuffle": 0.5, "redeal": 1}[rules.stock_out]],
        }
        left_out = set(range(52)).difference(self.in_play)
        return pieces | ({"buried": marks([*self.pile[:-1], *left_out], 52)} if memory else {})

    def seat_pieces(self, seat, observer):
        knock = (self.knocker, KNOCK, None)
        since_knock = self.history[self.history.index(knock) :] if knock in self.history else []
        finished = any(mover == seat and action not in (DRAW, TAKE) for mover, action, _ in since_knock)
        return {
            "life_steps": [self.in_game[seat] and self.lives_to_go_out(seat) >= step for step in range(1, 5)],
            "pennies": [self.lives[seat] / (self.lives[seat] + 3)],
            "dealer": [seat == self.dealer],
            "knocker": [seat == self.knocker],
            "to_move": [seat == self.to_move],
            "plays_next": [seat == self.left_of(observer)],
            "finished": [finished and self.phase != "over"],
        }


def known_cards(moves):
    """What the table saw a seat take and has not seen it throw since."""
    known = set()
    for action, card in moves:
        if action == TAKE:
            known.add(card)
        elif action < 52:
            known.discard(card)
    return tuple(sorted(known))


@lru_cache(64)
def remembered_pieces(moves, passed):
    actions = [action for action, _ in moves]
    took = known_cards(moves)
    threw = [action for action in actions if action < 52]
    sources = [action for action in actions if action in (DRAW, TAKE)]
    levels = dict.fromkeys(passed, 0.25) | dict.fromkeys(threw, 0.5) | dict.fromkeys(took, 1)
    return {
        "cards": [levels.get(card, 0) for card in range(52)],
        "took_totals": [suit_total(took, suit) / 41 for suit in range(4)],
        "threw_best": [best_points(threw, suit) / 11 for suit in range(4)],
        "passed_best": [best_points(passed, suit) / 11 for suit in range(4)],
        "draws": [min(1, sources.count(DRAW) / 10)],
        "takes": [min(1, sources.count(TAKE) / 10)],
        "took_last": [sources[-1:] == [TAKE]],
        "threw_last": [points_of(threw[-1]) / 11 if threw else 0],
    }


def turns_of(hand, seat):
    """A seat's turns in a hand that has ended, as (how it began, the top discard then, the card thrown)."""
    moves = hand.history[len(hand.playing) :] if hand.blind else hand.history
    if hand.reason == "thirty_one" and [action for _, action, _ in moves] == [PASS]:  # a dealt 31 was shown
        return []
    turns, top = [], hand.upcard
    for mover, action, _ in moves:
        if action < 52:
            turns[-1][3] = top = action
        else:
            turns.append([mover, action, top, None])
    return [turn[1:] for turn in turns if turn[0] == seat]


def suits_collected(cards):
    totals = [suit_total(cards, suit) for suit in range(4)]
    return [suit for suit in range(4) if totals[suit] == max(totals)]


def shown_pieces(hand, seat):
    """`hand` is the last one, or None if this seat was not in it."""
    turns = turns_of(hand, seat) if hand else []
    starts, points = [start for start, _, _ in turns], hand.scores[seat] if hand else 0
    pieces = {
        "last_cards": marks(hand.cards[seat] if hand else [], 52),
        "last_score": [points / 31],
        "last_score_steps": [points >= step for step in range(15, 31)],
        "last_lost": [bool(hand and hand.losses[seat])],
        "last_dealer": [bool(hand) and hand.dealer == seat],
        "last_knocker": [bool(hand) and hand.knocker == seat],
        "last_turns": [min(1, (starts.count(DRAW) + starts.count(TAKE)) / 10)],
        "last_takes": [min(1, starts.count(TAKE) / 10)],
    }
    for back in range(6):
        flags, values = [0] * 24, [0, 0]
        if back < len(turns):
            start, top, thrown = turns[-1 - back]
            neighbour = hand.playing[(hand.playing.index(seat) + 1) % len(hand.playing)]
            own, neighbours = suits_collected(hand.cards[seat]), suits_collected(hand.cards[neighbour])
            suit = None if thrown is None else suit_of(thrown)
            flags = [start == each for each in (DRAW, TAKE, KNOCK, PASS)] + card_marks(thrown)
            flags += [suit_of(top) in own, suit in own, suit in neighbours]
            values = [points_of(top) / 11, 0 if thrown is None else points_of(thrown) / 11]
        pieces |= {f"last_turn_{back}": flags, f"last_turn_{back}_points": values}
    return pieces


def habit_pieces(hands, seat, knock_penalty):
    """`hands` are those that this seat has played."""
    turns = [[turn for turn in turns_of(hand, seat) if turn[0] in (DRAW, TAKE)] for hand in hands]
    knocks = [hand.scores[seat] for hand in hands if hand.knocker == seat]
    waits = [len(own) for hand, own in zip(hands, turns, strict=True) if hand.knocker == seat]
    others = [hand.scores[seat] for hand in hands if hand.knocker != seat]
    takes = [start == TAKE for own in turns for start, _, _ in own]
    high = sum(len({thrown for _, _, thrown in own if points_of(thrown) >= 10}) for own in turns)
    failed = sum(hand.knocker == seat and hand.losses[seat] > 0 for hand in hands)

    def bands(values, edges, whole):
        return [share(sum(low <= value < high for value in values), whole) for low, high in pairwise(edges)]

    return {
        "knocks": [share(len(knocks), len(knocks) + 3)],
        "knock_rate": [share(len(knocks), len(hands))],
        "failed_knock_rate": [share(failed, len(knocks))],
        "mean_knock": [share(sum(knocks), 31 * len(knocks))],
        "lowest_knock": [min(knocks, default=0) / 31],
        "knocks_by_score": bands(knocks, [0, 18, 21, 24, 27, 29, 32], len(knocks)),
        "knocks_by_turn": bands(waits, [0, 1, 2, 3, 5, 10**6], len(hands)),
        "mean_other_score": [share(sum(others), 31 * len(others))],
        "take_rate": [share(sum(takes), len(takes))],
        "high_throw_rate": [share(high, len(takes))],
        "loss_rate": [share(sum(hand.losses[seat] for hand in hands), knock_penalty * len(hands))],
    }


def share(part, whole):
    return 200 * part // whole / 200 if whole else 0


def card_marks(card):
    return [False] * 17 if card is None else marks([suit_of(card), 3 + rank_of(card)], 17)


def marks(places, size):
    plane = [False] * size
    for place in places:
        plane[place] = True
    return plane


def best_points(cards, suit):
    return max((points_of(card) for card in cards if suit_of(card) == suit), default=0)
