"""What a scheduled gate meets on real flights and weather, beyond the suite of nights."""

import numpy as np
import pandas as pd
from common import real_table, show

from advval_dagster import validate

NIGHTS = 8
SHUFFLED = {
    "flights": ("D", 56, ("air_time", "dep_delay", "distance", "dest", "carrier")),
    "weather": ("W", 20, ("temp", "dewp", "humid", "pressure", "wind_speed")),
}
SEASONAL = [
    ("nycflights13", "weather", "time_hour"),
    ("nycflights13", "flights", "time_hour"),
    ("gt", "pizzaplace", "date"),
    ("carData", "MplsStops", "date"),
]


def timed(package, item, time):
    frame = real_table(package, item)
    return frame.assign(**{time: pd.to_datetime(frame[time], utc=True).dt.tz_localize(None)})


def named(result):
    return [culprit.column for culprit in result.culprits]


def shuffles(rng):
    for item, (unit, history, columns) in SHUFFLED.items():
        frame = timed("nycflights13", item, "time_hour")
        period = pd.factorize(frame["time_hour"].dt.to_period(unit), sort=True)[0]
        nights = rng.choice(np.arange(history, period.max()), NIGHTS, replace=False)
        for column in columns:
            stopped = alone = 0
            for night in nights:
                train, test = (
                    frame[(period < night) & (period >= night - history)],
                    frame[period == night],
                )
                test = test.assign(**{column: rng.permutation(test[column].to_numpy())})
                result = validate(train, test, time_column="time_hour")
                stopped += result.verdict == "fail"
                alone += result.verdict == "fail" and named(result) == [column]
            yield item, column, f"{stopped} of {NIGHTS}", alone


def last_quarters():
    for package, item, time in SEASONAL:
        frame = timed(package, item, time)
        is_test = frame[time] >= frame[time].min().replace(month=10, day=1).normalize()
        result = validate(frame[~is_test], frame[is_test], time_column=time)
        yield item, result.verdict, ", ".join(named(result))


def fixed_trains():
    flights = timed("nycflights13", "flights", "time_hour")
    day = (flights["time_hour"] - flights["time_hour"].min().normalize()).dt.days
    for first in (59, 151, 212):
        train = flights[day.between(first, first + 91)]
        results = [
            validate(train, flights[day == first + 92 + later], time_column="time_hour")
            for later in range(30)
        ]
        verdicts, limits = [one.verdict for one in results], [one.threshold for one in results]
        start = f"{train['time_hour'].min():%d %B}".lstrip("0")
        yield start, *map(verdicts.count, ("fail", "warn")), f"{min(limits)} to {max(limits)}"


def main():
    header = ["Table", "Column shuffled within a period", "Stopped", "And named alone"]
    show("Broken joins", header, shuffles(np.random.default_rng(0)))
    show(
        "The last quarter against the three before",
        ["Table", "Verdict", "Culprits"],
        last_quarters(),
    )
    header = ["92 days of flights from", "Of the next 30, stopped", "Warned", "Threshold"]
    show("A fixed train", header, fixed_trains())


if __name__ == "__main__":
    main()
