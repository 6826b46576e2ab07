(check (list (- 5) (* 2 3 4) (quotient -7 2) (remainder -7 2) (modulo -7 2)) '(-5 24 -3 -1 1))
(check (let ((x 1)) (let ((x 2) (y x)) (let* ((x 3) (z x)) (list x y z)))) '(3 1 3))
(check (apply (lambda (a . rest) (cons rest a)) '(1 2 3)) '((2 3) . 1))
(check (list (and) (or #f 2) (cond (#f 1) (else 2))) '(#t 2 2))
(check (substring (string-append "ab" (number->string -12)) 1 4) "b-1")
(check (try (lambda () (error "bad" 1)) list) '("bad 1"))

; Closures share the variables that they assign.
(define (counter n) (cons (lambda () (set! n (+ n 1))) (lambda () n)))
(define counters (list->vector (map counter (range 1000))))
(times 5000 (lambda (i) ((car (vector-ref counters (remainder i 1000))))))
(collect)
(times 1000 (lambda (i) (check ((cdr (vector-ref counters i))) (+ i 5))))

; Tail calls, between frames of different sizes, for longer than the stack would last.
(define (parity n)
  (define (small n) (cond ((= n 0) 'even) (else (large (- n 1) 1 2 3 4 5 6 7))))
  (define (large n a b c d e f g) (if (= n 0) 'odd (and #t (small (- n 1)))))
  (small n))
(check (parity 5000001) 'odd)
(check (letrec ((down (lambda (n) (if (= n 0) 0 (apply down (list (- n 1))))))) (down 100000)) 0)

; Data that only frames hold, and old objects that point at young ones.
(define (tree d) (if (= d 0) (vector "leaf") (cons (tree (- d 1)) (tree (- d 1)))))
(define (size t) (if (pair? t) (+ (size (car t)) (size (cdr t))) (string-length (vector-ref t 0))))
(define forest (make-vector 16 (tree 9)))
(times 500 (lambda (i)
             (vector-set! forest (remainder i 16) (tree 9))
             (check (size (vector-ref forest (remainder (* i 7) 16))) 2048)))
(check (fold + 0 (map (lambda (n) (* 2 n)) (range 50000))) 2499950000)

; Code that is already compiled sees a primitive's new value.
(define (product a b) (* a b))
(define * list)
(check (product 2 3) '(2 3))
(display "done")
