# Simulates lifespans and writes R's answers for them, so that the tests need no R.
# Run in this folder: Rscript statistics.R
library(survival)
set.seed(5)

arms <- expand.grid(dose = c(0, 10), strain = c("N2", "mutant"), trial = c("T1", "T2"))
worms <- do.call(rbind, lapply(seq_len(nrow(arms)), function(i) {
  arm <- arms[i, ]
  plate <- rep(1:3, c(20, 25, 30))
  scale <- (20 + 0.2 * arm$dose + 2 * (arm$strain == "mutant") + (arm$trial == "T2")) *
    exp(rnorm(3, 0, 0.04))[plate]
  dies <- rweibull(75, ifelse(arm$strain == "N2", 5, 4), scale)
  # The second trial has no censoring, for the tests that R has only for complete data.
  leaves <- ifelse(runif(75) < 0.2 & arm$trial == "T1", runif(75, 0, 20), Inf)
  data.frame(arm, condition = paste(arm$strain, arm$dose), plate, day = ceiling(pmin(dies, leaves)),
             dead = as.integer(dies < leaves), row.names = NULL)
}))
worms$censored <- 1L - worms$dead
worms$assay <- worms$trial
counts <- aggregate(cbind(dead, censored) ~ day + plate + condition + assay, worms, sum)
write.csv(counts[c(4:1, 5:6)], "simulated.csv", row.names = FALSE, quote = FALSE)

answers <- list()
keep <- function(name, values) {
  answers[[name]] <<- paste(sprintf("%.12g", as.numeric(values)), collapse = " ")
}
lifespan <- Surv(day, dead) ~ condition
first <- subset(worms, trial == "T1")
control <- subset(first, condition == "N2 0")
is_pair <- worms$condition %in% c("N2 0", "N2 10")
pair <- worms[is_pair & worms$trial == "T1", ]
whole <- worms[is_pair & worms$trial == "T2", ]

curve <- survfit(Surv(day, dead) ~ 1, control, conf.type = "log-log")
keep("survival", curve$surv)
keep("lower", curve$lower)
keep("upper", curve$upper)
keep("ages", t(sapply(quantile(curve, c(0.25, 0.5, 0.75, 0.9)), identity)))
keep("mean to day 18", summary(curve, rmean = 18)$table[c("rmean", "se(rmean)")])

weibull <- survreg(Surv(day, dead) ~ 1, control, control = list(rel.tolerance = 1e-13))
shape <- 1 / weibull$scale
keep("weibull", c(shape, shape * sqrt(weibull$var[2, 2]), exp(coef(weibull)), AIC(weibull)))
minus_log_likelihood <- deriv3(~ exp(a) / b * (exp(b * day) - 1) - dead * (a + b * day),
                               c("a", "b"), function(a, b, day, dead) NULL)
gompertz <- c(-6, 0.22)
for (step in 1:50) {
  at <- minus_log_likelihood(gompertz[1], gompertz[2], control$day, control$dead)
  variance <- solve(colSums(attr(at, "hessian")))
  gompertz <- gompertz - drop(variance %*% colSums(attr(at, "gradient")))
}
keep("gompertz", c(exp(gompertz[1]), gompertz[2], sqrt(variance[2, 2]), 4 + 2 * sum(at)))

keep("log-rank", survdiff(lifespan, pair)$chisq)
keep("rho 0.5", survdiff(lifespan, pair, rho = 0.5)$chisq)
by_trial <- Surv(day, dead) ~ condition + strata(trial)
keep("stratified", survdiff(by_trial, worms[is_pair, ])$chisq)
keep("stratified rho 1", survdiff(by_trial, worms[is_pair, ], rho = 1)$chisq)
groups <- survdiff(by_trial, worms)
scores <- c("mutant 0" = 3, "mutant 10" = 7, "N2 0" = 0, "N2 10" = 1)[sub(".*=", "", names(groups$n))]
keep("trend", sum(scores * rowSums(groups$obs - groups$exp))^2 / (scores %*% groups$var %*% scores))

p <- c(0.04, 0.001, 0.03, 0.5, 0.03, 0.012)
keep("p", p)
for (method in c("holm", "bonferroni", "BH")) keep(method, p.adjust(p, method))

day_of <- function(share) quantile(whole$day, share, type = 1)
keep("fisher", sapply(c(0.25, 0.5, 0.75, 0.9), function(share) {
  fisher.test(table(whole$condition, whole$day > day_of(share)))$p.value
}))
keep("maximal", wilcox.test(day * (day > day_of(0.9)) ~ condition, whole, exact = FALSE)$p.value)
gap <- suppressWarnings(ks.test(day ~ condition, whole, exact = FALSE))
keep("kolmogorov-smirnov", c(gap$statistic, gap$p.value))

plates <- do.call(rbind, by(worms[is_pair, ], worms[is_pair, c("plate", "condition", "trial")], function(one) {
  mean <- summary(survfit(Surv(day, dead) ~ 1, one), rmean = "individual")$table[["rmean"]]
  data.frame(one[1, c("condition", "trial")], mean)
}))
by_plate <- t.test(log(mean) ~ condition, subset(plates, trial == "T1"), var.equal = TRUE)
keep("by plate", c(by_plate$p.value, 100 * expm1(-rev(by_plate$conf.int))))
blocks <- lm(log(mean) ~ trial * condition, plates, contrasts = list(trial = "contr.sum"))
keep("by plate across trials", coef(summary(blocks))["conditionN2 10", 4])

keep_cox <- function(name, formula, data) {
  data$id <- paste(data$trial, data$condition, data$plate)
  fit <- coxph(formula, data, eps = 1e-11, x = TRUE)
  keep(paste(name, "log ratio"), coef(fit))
  keep(paste(name, "se"), sqrt(diag(fit$var)))
  keep(paste(name, "se by plate"), sqrt(colSums(rowsum(residuals(fit, "dfbeta"), data$id)^2)))
  keep(paste(name, "proportional p"), cox.zph(fit, terms = FALSE)$table[, "p"])
}
keep_cox("cox pair", lifespan, pair)
keep_cox("cox stratified", Surv(day, dead) ~ strain * dose + strata(trial), worms)
keep_cox("cox with trial", Surv(day, dead) ~ strain + trial, worms)

keep("power", 100 * power.t.test(n = 5, delta = log(1.1), sd = sqrt(0.04^2 + 0.225^2 / 25.5))$power)
write.csv(data.frame(name = names(answers), values = unlist(answers)), "answers.csv",
          row.names = FALSE, quote = FALSE)
