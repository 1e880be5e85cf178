"""The top rung of the ladder, `expert`, and its styles. docs/opponents.md says how it thinks."""

import math
from typing import NamedTuple

import numpy as np

from scat_env import DRAW_STOCK, KNOCK, PASS, TAKE_DISCARD
from scat_env.arrays import Array
from scat_env.cards import NUM_SUITS
from scat_env.checks import flag, real_number, whole_number
from scat_env.contracts import Promise
from scat_env.rules import MAX_SCORE
from scat_env.surface import (
    DISCARDING,
    DRAWING,
    HALVES_PER_POINT,
    NO_CARD,
    NOBODY,
    PUBLIC,
    SHOWDOWN,
    CompiledPolicy,
    SeatView,
    Struct,
    as_int,
    bit,
    card_points,
    count_bits,
    hand_score,
    has,
    left_of,
    lowest_bit,
    make_policy,
    rule,
    shared_rule,
    stack_array,
    suit_total,
    unseen_cards,
    without_lowest,
)

from .base import QuirkyAgent, with_quirks
from .heuristics import BY_PLAYERS, NAMES, by_name, gift, progress, table_strength
from .outs import VARIANT_POINTS, foundation, ranks_above, total_excess, variant_outs

# The parameters are a set of weights, whether to use it in place of the tuned ones, and the settings.
_HAS_OWN_WEIGHTS, _CAUTION, _KNOCK_AT, _APPETITE, _STARVE, _FORGETS, _QUIRKS = range(
    len(NAMES), len(NAMES) + 7
)
_BY_JUDGEMENT = -1  # in place of a score to knock at
_MOST_STARVING = 10
_CERTAIN = 1e3  # the worth of a move that settles the matter
_TYPICAL_GAIN, _TYPICAL_SCORE, _TYPICAL_PROGRESS = 1.5, 18, 0.3
_USUAL_PENALTY = 2


class Outlook(NamedTuple):
    """What is worked out once for a decision."""

    weights: Struct
    rules: Struct
    unseen: int
    per_card: float  # the chance of drawing any one unseen card
    target: float  # the score to reach: to knock on, or on the last turn, to be safe half the time
    lateness: float


@shared_rule
def _points(rules: Struct, hand: int) -> float:
    return hand_score(rules, hand) / HALVES_PER_POINT


@shared_rule
def _prospects(outlook: Outlook, hand: int) -> tuple[float, float, float, float]:
    """A hand's worth with turns to come; then a draw's mean gain, gain past the target and chance of 31."""
    weights, points = outlook.weights, _points(outlook.rules, hand)
    if points == MAX_SCORE:
        return _CERTAIN, 0.0, 0.0, 0.0
    score = int(points)
    bar = max(score, min(int(outlook.target + weights.hold_target), VARIANT_POINTS))
    special = variant_outs(outlook.rules, hand) & outlook.unseen if score < VARIANT_POINTS else 0
    plain = outlook.unseen & ~special
    gains, leaps = (
        count_bits(special) * (VARIANT_POINTS - score),
        count_bits(special) * (VARIANT_POINTS - bar),
    )
    winners = best_base = held = 0
    for suit in range(NUM_SUITS):
        base = foundation(hand, suit)
        gains += total_excess(plain, suit, score - base)
        leaps += total_excess(plain, suit, bar - base)
        winners += count_bits(ranks_above(plain, suit, MAX_SCORE - 1 - base))
        best_base, held = max(best_base, base), held + suit_total(hand, suit)
    gain, leap, win = gains * outlook.per_card, leaps * outlook.per_card, winners * outlook.per_card
    ready = min(max((points - outlook.target) / 4 + 0.5, 0.0), 1.0)
    worth = points + weights.hold_ready * ready + weights.hold_surplus * max(points - outlook.target, 0.0)
    worth += gain * (weights.hold_gain + weights.hold_gain_late * outlook.lateness)
    worth += gain * weights.hold_gain_ready * ready + weights.hold_leap * leap + weights.hold_win * win
    worth += weights.hold_foundation * best_base + weights.hold_spare * max(held - score, 0)
    return worth, gain, leap, win


@shared_rule
def _safety(outlook: Outlook, points: float, thirty_one: float) -> float:
    """The worth of a final score: 0 if it is sure to be lowest, and 1 if it is sure not to be."""
    if points == MAX_SCORE:
        return thirty_one
    lead = (points - outlook.target) * outlook.weights.last_sharpness
    return 0.5 + 0.5 * lead / math.sqrt(1 + lead * lead)


@rule
def _safety_after_draw(outlook: Outlook, hand: int, points: float, thirty_one: float) -> float:
    now = _safety(outlook, points, thirty_one)
    special = variant_outs(outlook.rules, hand) & outlook.unseen
    rise = count_bits(special) * max(_safety(outlook, float(VARIANT_POINTS), thirty_one) - now, 0.0)
    for suit in range(NUM_SUITS):
        base = foundation(hand, suit)
        better = ranks_above(outlook.unseen & ~special, suit, int(points) - base)
        while better:
            drawn = float(base + card_points(lowest_bit(better)))
            rise += max(_safety(outlook, drawn, thirty_one) - now, 0.0)
            better = without_lowest(better)
    return now + rise * outlook.per_card


@rule
def _knock_penalty(public: Struct, seat: int) -> int:
    """What a failed knock costs this seat. Lives that it does not have cost nothing toward a win."""
    rules = public.rules
    if rules.pays_win:
        return min(rules.knock_penalty, public.seats[seat].lives + rules.free_ride)
    return as_int(rules.knock_penalty)


@rule
def _thirty_one_safety(public: Struct) -> float:
    """A 31 on the scale of `_safety`. It costs a knocker one life, so heads-up a plain win may pay more."""
    rivals = count_bits(public.in_game) - 1
    penalty = 1 if public.knocker == NOBODY else _knock_penalty(public, as_int(public.knocker))
    plain_win = (1 + (penalty - 1) / rivals) / rivals
    return 2 / (1 + plain_win)


@rule
def _is_last_turn(public: Struct) -> bool:
    """Whether the cards will be shown before this seat moves again, or very likely so."""
    rules, players = public.rules, count_bits(public.in_game)
    stock_at_start = public.stock_size + (public.phase == DISCARDING and public.just_taken == NO_CARD)
    stock_ends = rules.stock_out == SHOWDOWN and 2 * stock_at_start <= players
    return public.knocker != NOBODY or public.turn + players >= rules.max_turns or stock_ends


@rule
def _target(view: SeatView, weights: Struct, unseen: int, lateness: float, last_turn: bool) -> float:
    public, rules = view.public, view.public.rules
    players = count_bits(public.in_game)
    strength = table_strength(weights, public, view.seat, unseen)
    least = rules.min_knock / HALVES_PER_POINT
    if last_turn:
        target = weights.last_base + weights.last_strength * strength + weights.last_late * lateness
        if players == 2 and public.knocker != NOBODY:
            target = max(target, (least + max(target, least + 2)) / 2 + 1)
    else:
        target = weights.knock_base + strength
        target += weights.knock_penalty * math.log(_knock_penalty(public, view.seat) / _USUAL_PENALTY)
        target += weights.knock_three_of_a_kind * (rules.three_of_a_kind > 0)
        target = max(target + weights.knock_straight_flush * rules.straight_flush, least - 0.5)
    # However much the rivals seem to hold, nothing short of 31 beats a 30.
    return min(target, VARIANT_POINTS - 0.5)


@rule
def _best_discard(
    outlook: Outlook,
    rival: Struct,
    cards: int,
    choices: int,
    last_turn: bool,
    thrift: float,
    thirty_one: float,
) -> tuple[int, float, float]:
    """The card to throw, the worth of that, and the best score on offer. `thrift` prices a gift."""
    choice, best, most = lowest_bit(choices), -math.inf, 0.0
    while choices:
        card = lowest_bit(choices)
        kept = cards & ~bit(card)
        points = _points(outlook.rules, kept)
        worth = _safety(outlook, points, thirty_one) if last_turn else _prospects(outlook, kept)[0]
        worth -= thrift * gift(outlook.weights, rival, card)
        if worth > best:
            choice, best = card, worth
        most = max(most, points)
        choices = without_lowest(choices)
    return choice, best, most


@rule
def _expert_move(view: SeatView, parameters: Array) -> int:
    public, hand = view.public, view.hand
    if public.phase != DRAWING and public.phase != DISCARDING:
        return PASS  # its skill is worth more than a blind knock
    players = count_bits(public.in_game)
    tuned = by_name(BY_PLAYERS[players])
    weights = by_name(parameters) if parameters[_HAS_OWN_WEIGHTS] else tuned
    last_turn, unseen = _is_last_turn(public), unseen_cards(public, hand)
    lateness = progress(public.turn // players) - _TYPICAL_PROGRESS
    target = _target(view, weights, unseen, lateness, last_turn)
    outlook = Outlook(weights, public.rules, unseen, 1 / max(count_bits(unseen), 1), target, lateness)
    next_seat = left_of(public, view.seat)
    rival = public.seats[next_seat]
    thrift, thirty_one = 1 + weights.gift_late * outlook.lateness, 0.0
    if last_turn:
        thrift = 0.0 if next_seat == public.knocker else max(weights.last_gift, 0.0)
        thirty_one = _thirty_one_safety(public)

    # Taking the top card is judged by the discard that would follow.
    discarding = public.phase == DISCARDING
    cards, choices = (hand, view.legal) if discarding else (hand | bit(as_int(public.top)), hand)
    price = thrift * parameters[_STARVE] if discarding else thrift  # so that it leaves the appetite alone
    card, taking, points_taking = _best_discard(outlook, rival, cards, choices, last_turn, price, thirty_one)
    if discarding:
        return card

    points = _points(public.rules, hand)
    if last_turn:
        if not has(view.legal, as_int(DRAW_STOCK)):
            return TAKE_DISCARD if points_taking > points else PASS
        if points_taking <= points:
            return DRAW_STOCK
        drawing = _safety_after_draw(outlook, hand, points, thirty_one) + thrift * weights.last_draw
        return TAKE_DISCARD if taking > drawing else DRAW_STOCK
    if points_taking == MAX_SCORE:
        return TAKE_DISCARD

    worth, gain, leap, win = _prospects(outlook, hand)
    needed = outlook.target + weights.knock_gain * (gain - _TYPICAL_GAIN) + weights.knock_win * win
    needed += weights.knock_take * max(points_taking - points, 0.0)
    needed += weights.knock_gift * gift(weights, rival, as_int(public.top)) + parameters[_CAUTION]
    needed = min(needed, VARIANT_POINTS + weights.knock_ceiling)
    if parameters[_KNOCK_AT] != _BY_JUDGEMENT:
        needed = parameters[_KNOCK_AT]
    if has(view.legal, as_int(KNOCK)) and points >= needed:
        return KNOCK

    drawing = (
        worth + weights.draw_base + weights.draw_gain * (gain - _TYPICAL_GAIN) + weights.draw_leap * leap
    )
    drawing += weights.draw_win * win + weights.draw_score * (points - _TYPICAL_SCORE)
    drawing += weights.draw_late * outlook.lateness + weights.draw_watched * (rival.took != 0)
    taking += parameters[_APPETITE]
    return TAKE_DISCARD if taking > drawing or not has(view.legal, as_int(DRAW_STOCK)) else DRAW_STOCK


@rule
def _forget_cards(public: Struct) -> None:
    public.buried = 0
    for seat in range(public.rules.num_players):
        known = public.seats[seat]
        known.took = known.threw = known.passed = 0


@rule
def choose_expertly(view: SeatView, parameters: Array, chance: float) -> int:
    public, copies = view.public, stack_array(1, PUBLIC)
    if parameters[_FORGETS]:
        copies[0] = public
        public = copies[0]
        _forget_cards(public)
    action = _expert_move(SeatView(public, view.seat, view.hand, view.legal), parameters)
    return with_quirks(view, parameters[_QUIRKS:], chance, action)


class ExpertAgent(QuirkyAgent):
    """Counts cards, reads its rivals and times its knock, with weights tuned for each table size.

    Args:
        caution: Points added to the score that it needs to knock.
        knock_at: A fixed score to knock at, in place of its judgement.
        appetite: Points added to the worth of taking the top discard.
        starve: How much it minds what its discard gives the next seat. Below 0, it feeds that seat.
        counts_cards: False makes it forget every card that it can no longer see.
        mistakes: The chance that a move is a random legal one.
        bluff: The chance that it knocks when it would have drawn.
        feint: The chance that it takes a discard that costs no points when it would have drawn.
        tell: The chance that its discard shows its strength: high from 20 points on, else low. Below 0, the
            reverse.

    Raises:
        ValueError: If a setting is out of range.
    """

    name = "expert"
    promises = Promise.THREAD_SAFE | Promise.PURE
    caution = 0.0  # points added to the score that it needs to knock
    weights: Array | None = None  # in the order of NAMES, in place of the tuned ones: for the tuner
    knock_at: int | None = None
    appetite, starve, counts_cards = 0.0, 1.0, True

    def __init__(
        self,
        *,
        caution: float | None = None,
        knock_at: int | None = None,
        appetite: float = 0.0,
        starve: float = 1.0,
        counts_cards: bool = True,
        mistakes: float = 0.0,
        bluff: float = 0.0,
        feint: float = 0.0,
        tell: float = 0.0,
    ) -> None:
        if caution is not None and knock_at is not None:
            raise ValueError(
                "knock_at fixes the score to knock at, so caution would have no effect; give one"
            )
        if caution is not None:
            self.caution = real_number("caution", caution, -MAX_SCORE, MAX_SCORE)
        if knock_at is not None:
            self.knock_at = whole_number("knock_at", knock_at, 0, MAX_SCORE)
        self.appetite = real_number("appetite", appetite, -MAX_SCORE, MAX_SCORE)
        self.starve = real_number("starve", starve, -_MOST_STARVING, _MOST_STARVING)
        self.counts_cards = flag("counts_cards", counts_cards)
        self.set_quirks(mistakes, bluff, feint, tell)

    def compiled_policy(self) -> CompiledPolicy:
        weights = np.zeros(len(NAMES)) if self.weights is None else self.weights
        knock_at = _BY_JUDGEMENT if self.knock_at is None else self.knock_at
        settings = self.caution, knock_at, self.appetite, self.starve, not self.counts_cards
        return make_policy(
            choose_expertly, [*weights, self.weights is not None, *settings, *self.quirk_parameters]
        )

    # Named here, or `abilities` would take the method above to outdate it.
    action_probabilities_batch = QuirkyAgent.action_probabilities_batch


class CautiousAgent(ExpertAgent):
    """Plays its cards as the expert does, but knocks later.

    Its settings are the expert's: `caution`, `knock_at`, `appetite`, `starve`, `counts_cards`, `mistakes`,
    `bluff`, `feint` and `tell`.
    """

    name = "cautious"
    promises = Promise.THREAD_SAFE | Promise.PURE
    caution = 4.0


class RecklessAgent(ExpertAgent):
    """Plays its cards as the expert does, but knocks sooner.

    Its settings are the expert's: `caution`, `knock_at`, `appetite`, `starve`, `counts_cards`, `mistakes`,
    `bluff`, `feint` and `tell`.
    """

    name = "reckless"
    promises = Promise.THREAD_SAFE | Promise.PURE
    caution = -4.0
