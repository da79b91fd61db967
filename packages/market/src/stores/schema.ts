import { hashPassword } from '../lib/passwords.ts'

/** 200 products, and 50 users who each have the password `letmein` and three past orders. */
export async function seedSql(): Promise<string> {
  const salt = 'market'
  return `
    CREATE UNLOGGED TABLE users (id text PRIMARY KEY, name text, email text, country text, salt text, hash text);
    CREATE UNLOGGED TABLE products (id int PRIMARY KEY, name text, kind text, list_price int, grams int, words tsvector);
    CREATE UNLOGGED TABLE promotions (product_id int PRIMARY KEY, percent int);
    CREATE UNLOGGED TABLE stock (product_id int PRIMARY KEY, units int);
    CREATE UNLOGGED TABLE orders (serial bigserial, id uuid PRIMARY KEY, user_id text, total int, tracking text);
    CREATE UNLOGGED TABLE payments (serial bigserial, order_id uuid PRIMARY KEY, amount int, code text);
    CREATE INDEX ON orders (user_id, serial);

    INSERT INTO users
    SELECT 'u' || n, 'Customer ' || n, 'u' || n || '@example.com', (ARRAY['US', 'DE', 'FR', 'JP'])[n % 4 + 1],
      '${salt}', '${await hashPassword('letmein', salt)}'
    FROM generate_series(1, 50) n;

    INSERT INTO products
    SELECT n, name, kind, 500 + n * 7919 % 9500, 100 + n * 613 % 2900, to_tsvector('simple', name)
    FROM (
      SELECT row_number() OVER ()::int AS n, kind, concat_ws(' ', size, colour, kind) AS name
      FROM unnest('{lamp,chair,kettle,rug,clock,vase,mirror,shelf,basket,pillow}'::text[]) kind,
        unnest('{red,green,blue,black,white}'::text[]) colour,
        unnest('{Small,Medium,Large,Giant}'::text[]) size
    ) named;

    INSERT INTO promotions SELECT id, 5 + id % 4 * 5 FROM products WHERE id % 3 = 0;
    INSERT INTO stock SELECT id, 40 + id * 37 % 60 FROM products;
    INSERT INTO orders (id, user_id, total, tracking)
    SELECT gen_random_uuid(), id, 1999 * n, 'MK' || upper(left(md5(id || n), 12)) FROM users, generate_series(1, 3) n;
    ANALYZE users, products, promotions, stock, orders;`
}

/** Keeps the data bounded. PGlite has no autovacuum and no checkpointer. */
export const upkeepSql = [
  'DELETE FROM orders WHERE serial <= (SELECT max(serial) - 2000 FROM orders)',
  'DELETE FROM payments WHERE serial <= (SELECT max(serial) - 2000 FROM payments)',
  'VACUUM orders',
  'VACUUM payments',
  'VACUUM stock',
  'CHECKPOINT',
]
