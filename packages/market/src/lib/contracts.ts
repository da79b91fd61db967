import { z } from 'zod'

// What the services send each other. Money is in cents.
export const ProductId = z.coerce.number().int().positive().max(1_000_000)
export const ProductIds = z
  .string()
  .transform((list): unknown[] => list.split(','))
  .pipe(z.array(ProductId).max(50))
export const UserId = z.string().regex(/^\w{1,32}$/)
export const Cents = z.int().positive()
export const Speed = z.enum(['slow', 'fast'])
export const Country = z.string().length(2)

export const User = z.object({ id: UserId, name: z.string().min(1), email: z.string().includes('@'), country: Country })
export const Credentials = z.object({ user: UserId, password: z.string().max(100) })
export const Listing = z.object({ id: ProductId, name: z.string().min(1), listPrice: Cents, grams: z.int().positive() })
export const Product = Listing.extend({ price: Cents })
export const StockLevel = z.object({ id: ProductId, units: z.int().nonnegative() })
export const Item = z.object({ id: ProductId, quantity: z.int().positive() })
export const Basket = z.object({ items: z.array(Item).min(1), subtotal: Cents, grams: z.int().positive() })
export const TrackingCode = z.string().regex(/^MK[0-9A-F]{12}$/)
export const Shipment = z.object({ tracking: TrackingCode, cost: Cents })
export const Tracking = z.object({ status: z.enum(['packed', 'in transit', 'delivered']) })
export const Charge = z.object({ authorization: z.string().regex(/^[0-9a-f]{16}$/), amount: Cents })
export const Order = z.object({ id: z.uuid(), total: Cents, tracking: TrackingCode })
export const OrderHistory = z.object({ orders: z.array(Order), latest: Tracking.nullable() })
export const OrderPlaced = Order.extend({ user: UserId })

export type Speed = z.infer<typeof Speed>
export type User = z.infer<typeof User>
export type Listing = z.infer<typeof Listing>
export type Product = z.infer<typeof Product>
export type StockLevel = z.infer<typeof StockLevel>
export type Item = z.infer<typeof Item>
export type Basket = z.infer<typeof Basket>
export type Order = z.infer<typeof Order>
export type OrderHistory = z.infer<typeof OrderHistory>
export type OrderPlaced = z.infer<typeof OrderPlaced>

export const dollars = (cents: number): string => `$${(Cents.parse(cents) / 100).toFixed(2)}`
