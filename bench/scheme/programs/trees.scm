; Short-lived binary trees beside a long-lived one.

(define (tree depth)
  (if (= depth 0) (cons '() '()) (cons (tree (- depth 1)) (tree (- depth 1)))))

(define (size t) (if (null? (car t)) 1 (+ 1 (+ (size (car t)) (size (cdr t))))))

(define (depth-for bytes) (if (< bytes 64) 0 (+ 1 (depth-for (quotient bytes 2)))))

(define (main steps live)
  (let* ((old (tree (depth-for live)))
         (checksum (repeat steps (lambda (i) (size (tree (+ 6 (remainder i 11))))))))
    (mix checksum (size old))))
