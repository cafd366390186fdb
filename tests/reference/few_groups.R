# Writes few_groups.txt: clubSandwich's CR2 errors and Satterthwaite df, and metafor's pooling, on invented numbers.
suppressMessages({library(clubSandwich); library(metafor)})
i <- 0:479
d <- data.frame(x = sin(i), size = cos(i %/% 40), group = i %/% 40)
d$y <- as.integer((i * 37) %% 100 < 35 + 20 * d$x + 10 * sin(3 * d$group))
fit <- glm(y ~ x + size, binomial, d, control = list(epsilon = 1e-14))
# On the working scale the errors are independent, with equal variance.
w <- sqrt(fit$weights)
working <- lm(I(w * (predict(fit) + residuals(fit, "working"))) ~ 0 + I(w * model.matrix(fit)))
found <- coef_test(working, "CR2", cluster = d$group)
ratios <- rma(c(-0.4, 0.1, 0.3, 0.7, -0.1), sei = c(0.1, 0.2, 0.15, 0.3, 0.12), method = "DL", test = "adhoc")
lines <- list(se = found$SE, p = found$p_Satt, pooled = c(ratios$b, ratios$ci.lb, ratios$ci.ub, ratios$se, ratios$tau2))
writeLines(c(sapply(names(lines), function(n) paste(n, paste(format(lines[[n]], digits = 12), collapse = " "))),
             paste("# clubSandwich", packageVersion("clubSandwich"), "metafor", packageVersion("metafor"))), "few_groups.txt")
