; Prepended to each of the other programs.
(define (check actual expected) (unless (equal? actual expected) (error "got" actual 'expected expected)))
(define (times n f) (let next ((i 0)) (when (< i n) (f i) (next (+ i 1)))))
(define (range n) (let next ((n n) (r '())) (if (= n 0) r (next (- n 1) (cons (- n 1) r)))))
(when (equal? '(1 #(2 "a")) '(1 #(2 "b"))) (error "equal? cannot fail"))
