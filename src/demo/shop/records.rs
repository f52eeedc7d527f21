//! The shop's records, and the sample that it starts with.

use serde::Serialize;

const ORDERS: u32 = 30;

pub struct Records {
    /// Oldest first.
    pub orders: Vec<Order>,
    pub refunds: Vec<Refund>,
    pub users: Vec<User>,
    refunds_made: u32,
}

#[derive(Clone, Serialize)]
pub struct Order {
    pub id: String,
    pub tenant_id: &'static str,
    pub status: &'static str,
    pub total_usd: u32,
    customer: Customer,
    lines: Vec<Line>,
    internal_notes: String,
}

#[derive(Clone, Serialize)]
struct Customer {
    name: &'static str,
    email: String,
}

#[derive(Clone, Serialize)]
struct Line {
    sku: &'static str,
    quantity: u32,
}

#[derive(Clone, Serialize)]
pub struct Refund {
    pub id: String,
    pub order_id: String,
    pub tenant_id: &'static str,
    pub amount_usd: serde_json::Number,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub card_note: Option<String>,
}

#[derive(Clone, Serialize)]
pub struct User {
    pub id: &'static str,
    pub tenant_id: &'static str,
    name: &'static str,
    email: &'static str,
    role: &'static str,
}

impl Records {
    pub fn sample() -> Self {
        let users = vec![
            User { id: "usr_1", tenant_id: "acme", name: "Ana Reyes", email: "ana@acme.example", role: "admin" },
            User { id: "usr_2", tenant_id: "acme", name: "Ben Okafor", email: "ben@acme.example", role: "member" },
            User { id: "usr_3", tenant_id: "globex", name: "Cho Min", email: "cho@globex.example", role: "admin" },
        ];
        Self { orders: (0..ORDERS).map(sample_order).collect(), refunds: Vec::new(), users, refunds_made: 0 }
    }

    pub fn order(&self, id: &str) -> Option<&Order> {
        self.orders.iter().find(|order| order.id == id)
    }

    /// Counted apart from the list, so that closing a tenant does not free its ids for use again.
    pub fn next_refund_id(&mut self) -> String {
        self.refunds_made += 1;
        format!("ref_{}", self.refunds_made)
    }
}

/// Odd ids are acme's and even ids are globex's.
fn sample_order(index: u32) -> Order {
    const CUSTOMERS: [&str; 5] = ["Dana Weiss", "Emil Novak", "Farah Aziz", "Goro Sato", "Hana Berg"];
    const PRICES: [(&str, u32); 4] = [("KETTLE", 90), ("MUG", 15), ("GRINDER", 135), ("FILTERS", 8)];

    let basket = [(in_turn(PRICES, index), 2 + index % 3), (in_turn(PRICES, index + 1), 4 + index % 7)];
    let name = in_turn(CUSTOMERS, index);
    Order {
        id: format!("ord_{}", index + 1),
        tenant_id: in_turn(["acme", "globex"], index),
        status: in_turn(["paid", "shipped", "pending"], index),
        total_usd: basket.iter().map(|((_, price), quantity)| price * quantity).sum(),
        customer: Customer { name, email: format!("{}@mail.example", name.to_lowercase().replace(' ', ".")) },
        lines: basket.into_iter().map(|((sku, _), quantity)| Line { sku, quantity }).collect(),
        internal_notes: format!("Staff only: margin {}%, fraud score {}.", 20 + index, index * 7 % 100),
    }
}

fn in_turn<T: Copy, const N: usize>(choices: [T; N], index: u32) -> T {
    choices[index as usize % N]
}
