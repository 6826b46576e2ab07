; A sieve of lazy streams, each of whose tails is a closure.

(define (from n) (cons n (lambda () (from (+ n 1)))))

(define (without factor s)
  (if (= (remainder (car s) factor) 0)
      (without factor ((cdr s)))
      (cons (car s) (lambda () (without factor ((cdr s)))))))

(define (sieve s) (cons (car s) (lambda () (sieve (without (car s) ((cdr s)))))))

(define (nth s n) (if (= n 0) (car s) (nth ((cdr s)) (- n 1))))

(define (main steps live) (repeat steps (lambda (i) (nth (sieve (from 2)) (+ 400 (remainder i 100))))))
