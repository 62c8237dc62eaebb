-- An expression for PostgreSQL to compile, whose native leaf is md5. It runs for hours.
SELECT sum(length(md5((a * b + a)::text)) + a % 7 + b % 11) FROM generate_series(1::bigint, 50000) a, generate_series(1::bigint, 50000) b;
