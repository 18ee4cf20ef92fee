//! Shop orders, and the order tokens that let a guest see them.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::refusal::Refusal;
use super::sign_in::{Email, check_code};
use super::wire::{Answer, body, field, ok};
use super::world::{Id, World, new_id};
use crate::call::Call;

/// In roubles, for any product.
const PRICE: u64 = 1000;
const TOKEN_LIFETIME: Duration = Duration::from_secs(30 * 60);

#[derive(Default)]
pub(super) struct Shop {
    orders: Vec<Order>,
    /// For each token, the address whose orders it opens, and until when.
    tokens: HashMap<Id, (String, Timestamp)>,
}

struct Order {
    number: String,
    owner: Option<Id>,
    /// A guest's token for this one order.
    pass: Option<Id>,
    idempotency_key: Option<String>,
    created_at: Timestamp,
    form: Form,
}

#[derive(Deserialize)]
struct Form {
    items: Vec<Item>,
    recipient: Recipient,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Item {
    product_id: String,
    qty: u32,
}

/// Shown again as the order's `delivery`.
#[derive(Deserialize, Serialize)]
struct Recipient {
    #[serde(skip_serializing)]
    email: String,
    city: String,
    address: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Summary<'a> {
    number: &'a str,
    titles: Vec<&'a str>,
    status: &'static str,
    total: u64,
    created_at: Timestamp,
}

impl Item {
    fn sum(&self) -> u64 {
        PRICE * u64::from(self.qty)
    }
}

impl Order {
    fn summary(&self) -> Summary<'_> {
        let items = &self.form.items;
        Summary {
            number: &self.number,
            titles: items.iter().map(|item| &*item.product_id).collect(),
            status: "new",
            total: items.iter().map(Item::sum).sum(),
            created_at: self.created_at,
        }
    }
}

impl World {
    /// The orders that a request's access token or order token opens.
    fn orders(&self, call: &Call) -> Result<Vec<&Order>, Refusal> {
        let me = self.account_of(call).ok();
        let token = call.header("x-order-token");
        let live =
            token.and_then(|token| self.shop.tokens.get(token)).filter(|(_, end)| self.now < *end);
        let opens = |order: &&Order| {
            (me.is_some() && order.owner == me)
                || (token.is_some() && order.pass.as_deref() == token)
                || live.is_some_and(|(email, _)| order.form.recipient.email == *email)
        };
        let orders: Vec<_> = self.shop.orders.iter().filter(opens).collect();
        if orders.is_empty() && me.is_none() && live.is_none() {
            return Err(Refusal::unauthorized(
                "UNAUTHORIZED",
                "No valid access token or order token",
            ));
        }
        Ok(orders)
    }

    fn order(&self, call: &Call) -> Result<&Order, Refusal> {
        let found = self.orders(call)?.into_iter().find(|order| order.number == call.target());
        found.ok_or(Refusal::not_found("No such order"))
    }
}

pub(super) fn create(world: &mut World, call: &Call) -> Answer {
    #[derive(Serialize)]
    struct Created<'a> {
        number: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        pass: Option<&'a Id>,
    }

    let owner = world.account_of(call).ok();
    let key = call.header("idempotency-key");
    let orders = &mut world.shop.orders;
    let repeated = |order: &Order| key.is_some() && order.idempotency_key.as_deref() == key;
    let index = orders.iter().position(repeated).unwrap_or(orders.len());
    if index == orders.len() {
        orders.push(Order {
            number: format!("A-{}", 1001 + index),
            pass: owner.is_none().then(new_id),
            owner,
            idempotency_key: key.map(str::to_owned),
            created_at: world.now,
            form: body(call)?,
        });
    }
    ok(Created { number: &orders[index].number, pass: orders[index].pass.as_ref() })
}

pub(super) fn list(world: &mut World, call: &Call) -> Answer {
    ok(field("items", world.orders(call)?.into_iter().map(Order::summary).collect::<Vec<_>>()))
}

pub(super) fn get(world: &mut World, call: &Call) -> Answer {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Details<'a, P> {
        #[serde(flatten)]
        summary: Summary<'a>,
        payment: P,
        items: Vec<Line<'a>>,
        items_total: u64,
        shipping: u64,
        delivery: &'a Recipient,
    }

    #[derive(Serialize)]
    struct Line<'a> {
        slug: &'a str,
        title: &'a str,
        qty: u32,
        sum: u64,
    }

    let order = world.order(call)?;
    let (summary, Form { items, recipient }) = (order.summary(), &order.form);
    let lines = items.iter().map(|item| Line {
        slug: &item.product_id,
        title: &item.product_id,
        qty: item.qty,
        sum: item.sum(),
    });
    ok(Details {
        items_total: summary.total,
        summary,
        payment: field("pending", false),
        items: lines.collect(),
        shipping: 0,
        delivery: recipient,
    })
}

pub(super) fn pay(world: &mut World, call: &Call) -> Answer {
    ok(field("url", format!("https://pay.itd.invalid/{}", world.order(call)?.number)))
}

pub(super) fn verify_access_code(world: &mut World, call: &Call) -> Answer {
    #[derive(Deserialize)]
    struct Code {
        code: String,
    }

    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Verified {
        token: Id,
        expires_in_sec: u64,
    }

    let (Email { email }, Code { code }) = (body(call)?, body(call)?);
    check_code(&code)?;
    let token = new_id();
    let end = world.after(TOKEN_LIFETIME);
    world.shop.tokens.insert(token.clone(), (email, end));
    ok(Verified { token, expires_in_sec: TOKEN_LIFETIME.as_secs() })
}
