; Lines of text are built word by word, and the latest are kept.

(define words '("alpha" "bravo" "charlie" "delta" "echo" "foxtrot" "golf" "hotel" "india"))

(define (line i)
  (let ((tag (number->string i)))
    (fold (lambda (word text) (string-append text " " word))
          ""
          (map (lambda (word) (string-append word "-" tag)) words))))

(define (main steps live)
  (let ((kept (make-vector (+ 1 (quotient live 144)) "")))
    (repeat steps
            (lambda (i)
              (let* ((slot (remainder i (vector-length kept))) (old (vector-ref kept slot)))
                (vector-set! kept slot (line i))
                (string-length old))))))
