"""Writes two years of a town's hourly electricity load, as CSV on standard output."""

import math
import random
from datetime import datetime, timedelta


def main() -> None:
    draws = random.Random(1)
    weather = habit = 0.0
    print("time,load,temperature,holiday")
    for hour in range(2 * 365 * 24):
        now = datetime(2022, 1, 1) + timedelta(hours=hour)
        weather = 0.99 * weather + draws.gauss(0, 0.5)
        habit = 0.998 * habit + draws.gauss(0, 0.8)
        temperature = (
            13
            - 10 * math.cos(2 * math.pi * (hour / 24 - 20) / 365)
            - 4 * math.cos(math.pi * (now.hour - 3) / 12)
            + weather
        )
        holiday = (now.month, now.day) in {(1, 1), (5, 1), (8, 15), (11, 11), (12, 25), (12, 26)}
        awake = math.sin(math.pi * now.hour / 24) ** 2
        heating = 22 * math.log1p(math.exp((13 - temperature) / 2))
        cooling = 30 * math.log1p(math.exp((temperature - 24) / 2))
        work = 40 if holiday or now.weekday() == 6 else 80 if now.weekday() == 5 else 150
        load = 400 + heating + awake * (work + cooling) + habit + draws.gauss(0, 6)
        print(f"{now:%Y-%m-%dT%H:%M},{load:.1f},{temperature:.1f},{holiday}")


if __name__ == "__main__":
    main()
