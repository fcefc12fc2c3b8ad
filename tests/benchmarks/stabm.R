# Time stabm. The argument is a JSON file with the sets, the similar pairs and the calls to make.
suppressMessages(library(stabm))
job <- jsonlite::fromJSON(commandArgs(TRUE)[1], simplifyDataFrame = FALSE, simplifyMatrix = FALSE)
sets <- lapply(job$sets, function(set) as.integer(set + 1))
similarity <- Matrix::sparseMatrix(
  i = job$i + 1, j = job$j + 1, x = job$x, dims = c(job$p, job$p), symmetric = TRUE
)
for (call in job$calls) {
  measure <- get(call$name)
  arguments <- c(list(features = sets), call$options)
  if ("sim.mat" %in% names(formals(measure))) arguments$sim.mat <- similarity
  if ("p" %in% names(formals(measure))) arguments$p <- job$p
  times <- c()
  while (sum(times) <= job$budget || (length(times) < 3 && sum(times) < 3 * job$budget)) {
    start <- Sys.time()
    setTimeLimit(elapsed = job$timeout, transient = TRUE)
    result <- try(do.call(measure, arguments), silent = TRUE)
    setTimeLimit()
    elapsed <- as.numeric(Sys.time() - start, units = "secs")
    if (inherits(result, "try-error") && elapsed < job$timeout) stop(result)
    times <- c(times, if (elapsed < job$timeout) elapsed else Inf)
  }
  cat(min(times), "\n")
  flush(stdout())
}
