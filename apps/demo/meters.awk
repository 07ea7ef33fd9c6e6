# Writes a year of hourly load (kW) for four meters to the file `history`, and the next week's inputs to `future`.

function noise() { return sqrt(-2 * log(1 - 0.999999 * rand())) * cos(2 * pi * rand()) }
function ramp(x) { return log(1 + exp(x)) }
function daily_peak(hour, at) { return exp(3 * (cos(2 * pi * (hour - at) / 24) - 1)) }

BEGIN {
  srand(1)
  pi = atan2(0, -1)
  meters = split("bakery flats office school", name)
  split("18 30 24 12", base)
  split("5 19 13 11", busiest_hour)
  split("0.4 2.5 1.2 1.8", heating)
  split("1.0 0.5 2.2 0.3", cooling)
  split("3 4 -9 -6", weekend)
  split("Mon Tue Wed Thu Fri Sat Sun", weekdays)

  print "meter,temperature,hour,weekday,load" > history
  print "meter,temperature,hour,weekday" > future
  for (t = 0; t < 24 * 7 * 53; t++) {
    hour = t % 24
    day = int(t / 24)
    weather = 0.98 * weather + 0.6 * noise()
    temperature = 13 - 9 * cos(2 * pi * (day - 20) / 365) + 4 * cos(2 * pi * (hour - 15) / 24) + weather
    for (m = 1; m <= meters; m++) {
      inputs = sprintf("%s,%.1f,%d,%s", name[m], temperature, hour, weekdays[day % 7 + 1])
      if (day >= 7 * 52) {
        print inputs > future
        continue
      }
      kw = base[m] * (1 + daily_peak(hour, busiest_hour[m])) + weekend[m] * (day % 7 >= 5)
      kw += heating[m] * ramp((14 - temperature) / 2) + cooling[m] * ramp((temperature - 22) / 2)
      printf "%s,%.2f\n", inputs, kw + noise() > history
    }
  }
}
