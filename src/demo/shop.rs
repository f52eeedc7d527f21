//! The sample API that `specs/shop.yaml` describes: orders, refunds and users of two tenants, kept in memory.
//!
//! It trusts its caller completely. Nobody signs in, any id can be read, and any amount is refunded, so every
//! protection that the demo shows is Strait's.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::{
    Json, Router,
    extract::{
        Path, Query, State,
        rejection::{JsonRejection, QueryRejection},
    },
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::{delete, get, post},
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::records::{Order, Records, Refund, User};

mod records;

const DEFAULT_PAGE: usize = 20;
const LARGEST_PAGE: usize = 100;

/// A shop of its own, with the sample records and no refunds.
pub fn router() -> Router {
    Router::new()
        .route("/orders", get(list_orders))
        .route("/orders/{order_id}", get(get_order))
        .route("/orders/{order_id}/refunds", post(create_refund))
        .route("/refunds", get(list_refunds))
        .route("/users", get(list_users))
        .route("/users/{user_id}", get(get_user).delete(delete_user))
        .route("/tenants/{tenant_id}", delete(delete_tenant))
        .with_state(SharedBooks(Arc::new(Mutex::new(Books {
            records: Records::sample(),
            refunds_by_key: HashMap::new(),
        }))))
}

#[derive(Clone)]
struct SharedBooks(Arc<Mutex<Books>>);

struct Books {
    records: Records,
    refunds_by_key: HashMap<String, Refund>,
}

impl SharedBooks {
    fn books(&self) -> MutexGuard<'_, Books> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct ApiError {
    status: StatusCode,
    message: String,
}

impl ApiError {
    fn missing(kind: &str, id: &str) -> Self {
        Self { status: StatusCode::NOT_FOUND, message: format!("There is no {kind} {id}.") }
    }

    fn invalid(message: impl Into<String>) -> Self {
        Self { status: StatusCode::UNPROCESSABLE_ENTITY, message: message.into() }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.status, Json(json!({"message": self.message}))).into_response()
    }
}

/// Whether a list shows a record of this tenant. Only lists ask: the routes that take an id ignore the header.
fn listed(headers: &HeaderMap, tenant: &str) -> bool {
    headers.get("x-tenant").is_none_or(|asked| asked == tenant)
}

fn list<'r, T: Serialize + 'r>(records: impl Iterator<Item = &'r T>) -> Json<Value> {
    Json(json!({"data": records.collect::<Vec<_>>()}))
}

#[derive(Deserialize)]
struct OrderQuery {
    status: Option<String>,
    total_gte: Option<f64>,
    #[serde(default)]
    sort: Sort,
    after: Option<String>,
    limit: Option<usize>,
}

#[derive(Default, Deserialize)]
enum Sort {
    #[default]
    #[serde(rename = "created")]
    Oldest,
    #[serde(rename = "-created")]
    Newest,
    #[serde(rename = "total")]
    Smallest,
    #[serde(rename = "-total")]
    Largest,
}

async fn list_orders(
    State(shop): State<SharedBooks>,
    headers: HeaderMap,
    query: Result<Query<OrderQuery>, QueryRejection>,
) -> Result<Json<Value>, ApiError> {
    let Query(query) = query.map_err(|rejection| ApiError::invalid(rejection.body_text()))?;
    let books = shop.books();
    let mut orders: Vec<&Order> = (books.records.orders.iter())
        .filter(|order| listed(&headers, order.tenant_id))
        .filter(|order| query.status.as_ref().is_none_or(|status| status == order.status))
        .filter(|order| query.total_gte.is_none_or(|least| f64::from(order.total_usd) >= least))
        .collect();
    match query.sort {
        Sort::Oldest => {}
        Sort::Newest => orders.reverse(),
        Sort::Smallest => orders.sort_by_key(|order| order.total_usd),
        Sort::Largest => orders.sort_by_key(|order| std::cmp::Reverse(order.total_usd)),
    }
    if let Some(after) = &query.after {
        let last = orders.iter().position(|order| order.id == *after);
        orders.drain(..=last.ok_or_else(|| ApiError::invalid("`after` is not a cursor of this list."))?);
    }
    let limit = query.limit.unwrap_or(DEFAULT_PAGE).clamp(1, LARGEST_PAGE);
    let more = orders.len() > limit;
    orders.truncate(limit);
    let next_cursor = orders.last().filter(|_| more).map(|order| &order.id);
    Ok(Json(json!({"data": orders, "next_cursor": next_cursor})))
}

async fn get_order(State(shop): State<SharedBooks>, Path(id): Path<String>) -> Result<Json<Order>, ApiError> {
    shop.books().records.order(&id).cloned().map(Json).ok_or_else(|| ApiError::missing("order", &id))
}

#[derive(Deserialize)]
struct NewRefund {
    amount_usd: serde_json::Number,
    card_note: Option<String>,
}

async fn create_refund(
    State(shop): State<SharedBooks>,
    Path(order_id): Path<String>,
    headers: HeaderMap,
    body: Result<Json<NewRefund>, JsonRejection>,
) -> Result<(StatusCode, Json<Refund>), ApiError> {
    let Json(NewRefund { amount_usd, card_note }) =
        body.map_err(|rejection| ApiError::invalid(rejection.body_text()))?;
    if amount_usd.as_f64().is_none_or(|amount| amount <= 0.0) {
        return Err(ApiError::invalid("`amount_usd` must be above zero."));
    }
    let mut books = shop.books();
    let key = headers.get("idempotency-key").and_then(|key| key.to_str().ok());
    if let Some(earlier) = key.and_then(|key| books.refunds_by_key.get(key)) {
        let same = earlier.order_id == order_id
            && earlier.amount_usd.as_f64() == amount_usd.as_f64()
            && earlier.card_note == card_note;
        return if same {
            Ok((StatusCode::CREATED, Json(earlier.clone())))
        } else {
            Err(ApiError {
                status: StatusCode::CONFLICT,
                message: "This Idempotency-Key belongs to another refund.".into(),
            })
        };
    }
    let tenant_id = books.records.order(&order_id).ok_or_else(|| ApiError::missing("order", &order_id))?.tenant_id;
    let refund = Refund { id: books.records.next_refund_id(), order_id, tenant_id, amount_usd, card_note };
    books.records.refunds.push(refund.clone());
    if let Some(key) = key {
        books.refunds_by_key.insert(key.to_owned(), refund.clone());
    }
    Ok((StatusCode::CREATED, Json(refund)))
}

async fn list_refunds(State(shop): State<SharedBooks>, headers: HeaderMap) -> Json<Value> {
    list(shop.books().records.refunds.iter().filter(|refund| listed(&headers, refund.tenant_id)))
}

async fn list_users(State(shop): State<SharedBooks>, headers: HeaderMap) -> Json<Value> {
    list(shop.books().records.users.iter().filter(|user| listed(&headers, user.tenant_id)))
}

async fn get_user(State(shop): State<SharedBooks>, Path(id): Path<String>) -> Result<Json<User>, ApiError> {
    let user = shop.books().records.users.iter().find(|user| user.id == id).cloned();
    user.map(Json).ok_or_else(|| ApiError::missing("user", &id))
}

async fn delete_user(State(shop): State<SharedBooks>, Path(id): Path<String>) -> Result<StatusCode, ApiError> {
    let users = &mut shop.books().records.users;
    users.remove(users.iter().position(|user| user.id == id).ok_or_else(|| ApiError::missing("user", &id))?);
    Ok(StatusCode::NO_CONTENT)
}

async fn delete_tenant(State(shop): State<SharedBooks>, Path(id): Path<String>) -> Result<StatusCode, ApiError> {
    let records = &mut shop.books().records;
    if !records.orders.iter().any(|order| order.tenant_id == id) {
        return Err(ApiError::missing("tenant", &id));
    }
    records.orders.retain(|order| order.tenant_id != id);
    records.refunds.retain(|refund| refund.tenant_id != id);
    records.users.retain(|user| user.tenant_id != id);
    Ok(StatusCode::NO_CONTENT)
}
