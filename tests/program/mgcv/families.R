# Writes families.csv: generated rows with a target for each family, and the means that mgcv fits by REML on the same
# knots. And quantiles.csv: qgam's pinball loss on new rows, for a series that test_robust_families.py makes too.
library(mgcv)
library(qgam)
set.seed(5)
knots_of <- function(x, k) min(x) + (diff(range(x)) + 2e-12) / k * (-3:(k + 3)) - 1e-12
n <- 300
d <- data.frame(a = round(runif(n), 3), b = round(runif(n), 3), level = sample(5, n, TRUE), w = sample(4, n, TRUE))
eta <- sin(6 * d$a) + 3 * (d$b - 0.4)^2 + cos(d$level) / 2
d$poisson <- rpois(n, exp(eta))
d$binary <- rbinom(n, 1, plogis(2 * eta - 1))
d$binomial <- rbinom(n, d$w, plogis(eta)) / d$w
d$negbin <- rnbinom(n, size = 3, mu = exp(1 + eta))
d$gamma <- signif(rgamma(n, 4) / 4 * exp(eta), 4)
d$tweedie <- signif(rTweedie(exp(eta), p = 1.5, phi = 1), 4)
families <- list(poisson = poisson(), binary = binomial(), binomial = binomial(), negbin = nb(),
                 gamma = Gamma("log"), tweedie = Tweedie(1.5, "log"))
for (name in names(families)) {
  rows <- data.frame(y = d[[name]], a = d$a, b = d$b, level = factor(d$level), w = if (name == "binomial") d$w else 1)
  model <- gam(y ~ s(a, bs = "ps", k = 13) + s(b, bs = "ps", k = 13) + s(level, bs = "re"), families[[name]], rows,
               weights = w, knots = lapply(d[c("a", "b")], knots_of, 10), method = "REML")
  d[[paste0("mgcv_", name)]] <- signif(fitted(model), 6)
}
write.csv(d, "families.csv", row.names = FALSE, quote = FALSE)

# Multiples of irrational numbers stand in for random ones, so that both languages make the same rows.
series <- function(i) {
  a <- (i * sqrt(2)) %% 1
  b <- (i * sqrt(3)) %% 1
  u <- (i * i * sqrt(5)) %% 1
  data.frame(a, b, y = sin(6 * a) + b - (0.2 + 0.5 * a) * log(u))
}
train <- series(1:1000)
new <- series(1001:6000)
levels <- c(0.05, 0.5, 0.95)
pinball <- sapply(levels, function(level) {
  model <- qgam(y ~ s(a, bs = "ps", k = 13) + s(b, bs = "ps", k = 13), data = train, qu = level)
  error <- new$y - predict(model, new)
  mean(error * (level - (error < 0)))
})
write.csv(data.frame(level = levels, pinball = signif(pinball, 6)), "quantiles.csv", row.names = FALSE, quote = FALSE)
